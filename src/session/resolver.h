// One worker's way from addresses to frames, with a cache of its own.
#pragma once

#include "base/diagnostics.h"
#include "session/address_cache.h"
#include "session/batch.h"
#include "session/flaw_count.h"
#include "session/frame_table.h"

namespace perfly::session {

class Session;

class Resolver {
 public:
  explicit Resolver(Session& session);

  Session& session() const { return session_; }

  // The mode, never the address, chooses between the kernel's maps and the thread's.
  const Frame& frame(const Item& item, perfdata::CpuMode mode, Address address) {
    const uint64_t version = space_version(*item.thread, mode);
    const Frame* const* known = cache_.find({address, version});
    return known != nullptr ? **known : find_frame(item, version, mode, address);
  }
  // For an address whose mode is not recorded, as a branch's is not: the thread's maps, then the kernel's.
  const Frame& frame_in_either_space(const Item& item, Address address, perfdata::CpuMode& mode);

  // Counts towards Session::flawed_share. Each sample is noted once.
  void note_samples(uint64_t count, bool are_flawed) {
    flaws_.seen += count;
    flaws_.flawed += are_flawed ? count : 0;
  }

  // Never 0. Addresses mean the same wherever it is equal, unless the space has a jitdump.
  static uint64_t space_version(const Thread& thread, perfdata::CpuMode mode) {
    if (mode == perfdata::CpuMode::User) return thread.space.version() + 1;
    return mode == perfdata::CpuMode::Kernel ? thread.kernel->version + 1 : guest_version(thread, mode);
  }
  static const Mapping* mapping(const Thread& thread, perfdata::CpuMode mode, Address address) {
    if (mode == perfdata::CpuMode::User) return thread.space.find(address);
    return mode == perfdata::CpuMode::Kernel ? thread.kernel->find(address) : guest_mapping(thread, mode, address);
  }

 private:
  static uint64_t guest_version(const Thread& thread, perfdata::CpuMode mode);
  static const Mapping* guest_mapping(const Thread& thread, perfdata::CpuMode mode, Address address);
  const Frame& find_frame(const Item& item, uint64_t version, perfdata::CpuMode mode, Address address);

  Session& session_;
  FrameTable& frames_;
  FlawCount::Part& flaws_;
  AddressCache<const Frame*, 15> cache_;
};

}  // namespace perfly::session
