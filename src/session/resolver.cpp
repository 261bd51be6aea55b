#include "session/resolver.h"

#include "session/session.h"

namespace perfly::session {

Resolver::Resolver(Session& session)
    : session_(session), frames_(session.frames()), flaws_(session.flaws().new_part()) {}

uint64_t Resolver::guest_version(const Thread& thread, perfdata::CpuMode mode) {
  if (!thread.guest) return 1;
  if (mode == perfdata::CpuMode::GuestKernel) return thread.guest->kernel.version() + 1;
  return mode == perfdata::CpuMode::GuestUser ? thread.guest->user.version() + 1 : 1;
}

const Mapping* Resolver::guest_mapping(const Thread& thread, perfdata::CpuMode mode, Address address) {
  if (!thread.guest) return nullptr;
  if (mode == perfdata::CpuMode::GuestKernel) return thread.guest->kernel.find(address);
  return mode == perfdata::CpuMode::GuestUser ? thread.guest->user.find(address) : nullptr;
}

const Frame& Resolver::find_frame(const Item& item, uint64_t version, perfdata::CpuMode mode, Address address) {
  const Mapping* found = mapping(*item.thread, mode, address);
  const symbols::Object* dump = mode == perfdata::CpuMode::User ? item.thread->space.jit_dump() : nullptr;
  const bool may_be_jit_code =
      dump != nullptr && (found == nullptr || found->object->kind() != symbols::ObjectKind::File);
  if (may_be_jit_code) {
    if (const auto offset = dump->jit_offset(address, item.time)) return frames_.intern(dump, *offset);
  }
  const Frame& frame = found != nullptr ? frames_.intern(found->object, found->offset_of(address))
                                        : frames_.intern(nullptr, FileOffset{raw(address)});
  // What lies at a JIT compiler's address depends on the time.
  if (!may_be_jit_code) cache_.store({address, version}, &frame);
  return frame;
}

const Frame& Resolver::frame_in_either_space(const Item& item, Address address, perfdata::CpuMode& mode) {
  if (item.thread->guest) {
    // The addresses of a guest's sample are the guest's, and a kernel's lie in the upper half.
    const bool is_upper = static_cast<int64_t>(raw(address)) < 0;
    mode = is_upper ? perfdata::CpuMode::GuestKernel : item.record.cpu_mode();
    return frame(item, mode, address);
  }
  mode = perfdata::CpuMode::User;
  const Frame& user = frame(item, mode, address);
  if (user.object() != nullptr) return user;
  const Frame& kernel = frame(item, perfdata::CpuMode::Kernel, address);
  if (kernel.object() != nullptr) mode = perfdata::CpuMode::Kernel;
  return kernel;
}

}  // namespace perfly::session
