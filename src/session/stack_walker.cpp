#include "session/stack_walker.h"

#include "session/session.h"
#include "symbols/elf_file.h"
#include "unwind/machine.h"
#include "unwind/unwinder.h"

namespace perfly::session {
namespace {

class SpaceAsCodeMap final : public unwind::CodeMap {
 public:
  explicit SpaceAsCodeMap(const Item& item)
      : CodeMap(item.thread->space.code_version() + 1), space_(item.thread->space), time_(item.time) {}

  unwind::CodeLocation locate(Address address) const override {
    const Mapping* mapping = space_.find(address);
    if (mapping == nullptr || !mapping->executable) return {};
    const symbols::Object* dump = space_.jit_dump();
    const bool may_be_jit_code = dump != nullptr && mapping->object->kind() != symbols::ObjectKind::File;
    if (const auto offset = may_be_jit_code ? dump->jit_offset(address, time_) : std::nullopt)
      return {dump, *offset, false};
    // A stream may yet bring the code that is there.
    return {mapping->object, mapping->offset_of(address), !may_be_jit_code};
  }

 private:
  const AddressSpace& space_;
  uint64_t time_;
};

perfdata::CpuMode mode_after_marker(uint64_t entry) {
  namespace marker = perfdata::chain_marker;
  using enum perfdata::CpuMode;
  if (entry == marker::kUser || entry == marker::kKernel) return entry == marker::kUser ? User : Kernel;
  if (entry == marker::kHypervisor) return Hypervisor;
  return entry == marker::kGuestKernel ? GuestKernel : entry == marker::kGuestUser ? GuestUser : Unknown;
}

bool is_32_bit(const perfdata::Sample& sample) { return sample.user_registers.abi == perfdata::Registers::Abi::Bits32; }

unwind::UserState user_state_of(const perfdata::Sample& sample, std::span<const Address> chain) {
  return {sample.user_registers.mask, sample.user_registers.values.bytes(), sample.user_stack, chain,
          is_32_bit(sample)};
}

bool can_unwind(const perfdata::Header& header, const perfdata::Sample& sample) {
  return unwind::Unwinder::supports(header.arch, is_32_bit(sample)) && header.order == ByteOrder::Little &&
         !sample.user_registers.values.empty();
}

std::string why_not_unwound(const perfdata::Header& header) {
  if (!unwind::Unwinder::supports(header.arch) || header.order != ByteOrder::Little) {
    return "unwinding stack copies is not supported for this recording's architecture, only for x86 and arm64; "
           "its stacks have just the frames that were recorded";
  }
  return "unwinding stack copies is not supported for 32-bit ARM programs, or without their pc and sp registers; "
         "their stacks have just the frames that were recorded";
}

bool follows_call_instruction(const symbols::Object& object, FileOffset offset) {
  constexpr uint64_t kLongestCall = 8;
  const unwind::Machine* machine = object.elf() != nullptr ? unwind::machine_of(object.elf()->arch()) : nullptr;
  if (machine == nullptr) return false;
  const uint64_t start = raw(offset) - kLongestCall;
  return machine->follows_call({{{start, object.code(FileOffset{start}, kLongestCall)}}}, raw(offset));
}

// A call that never returns may end its function. Its return address then lies in the next one, or between the two.
// `symbol` is the one at that address.
bool is_past_its_function(const symbols::Object& object, FileOffset returns_to, const symbols::Symbol* symbol) {
  if ((symbol != nullptr && symbol->start() != returns_to) || object.kind() != symbols::ObjectKind::File) return false;
  const symbols::Symbol* caller = object.find_function(FileOffset{raw(returns_to) - 1});
  return caller != nullptr && caller->end() == returns_to && follows_call_instruction(object, returns_to);
}

}  // namespace

bool StackAddress::lasts_in(const Mapping* mapping, const Thread& thread) const {
  if (mapping == nullptr || mode != perfdata::CpuMode::User) return mapping != nullptr;
  return mapping->executable &&
         (thread.space.jit_dump() == nullptr || mapping->object->kind() == symbols::ObjectKind::File);
}

const Frame& StackAddress::frame_in(const Mapping* mapping, const Item& item, Resolver& resolver) const {
  if (!lasts_in(mapping, *item.thread)) return resolver.frame(item, mode, address);
  FrameTable& frames = resolver.session().frames();
  const Frame& frame = frames.intern(mapping->object, mapping->offset_of(address));
  if (!follows_call || !is_past_its_function(*mapping->object, frame.offset(), frame.symbol())) return frame;
  return frames.intern(mapping->object, FileOffset{raw(frame.offset()) - 1});
}

std::optional<Location> StackAddress::plain_location_in(const Mapping* mapping, const Thread& thread,
                                                        bool inlined) const {
  if (thread.space.jit_dump() != nullptr) return std::nullopt;
  if (mapping == nullptr) return Location{.offset = FileOffset{raw(address)}, .mode = mode};
  if (inlined && mapping->object->has_source_frames()) return std::nullopt;
  FileOffset offset = mapping->offset_of(address);
  const symbols::Symbol* symbol = mapping->object->find(offset);
  if (follows_call && mapping->executable && is_past_its_function(*mapping->object, offset, symbol)) {
    offset = FileOffset{raw(offset) - 1};
    symbol = mapping->object->find(offset);
  }
  return Location{mapping->object, offset, symbol, symbol != nullptr ? raw(offset) - raw(symbol->start()) : 0, mode};
}

StackWalker::StackWalker(Session& session, size_t max_depth)
    : session_(session), header_(session.header()), max_depth_(max_depth) {}

StackWalker::StackWalker(StackWalker&&) noexcept = default;
StackWalker::~StackWalker() = default;

const WalkedStack& StackWalker::walk(const Item& item, const perfdata::Sample& sample) {
  stack_.addresses.clear();
  stack_.end = unwind::StackEnd::NotUnwound;
  stack_.continued = false;
  reached_max_depth_ = false;
  bool ends_as_chain = false;

  const bool has_lbr_stack = (item.layout_event().attr.branch_sample_type & perfdata::branch_bit::kCallStack) != 0;
  if (!split_chain(sample)) {
    stack_.addresses.clear();
  } else if (has_lbr_stack && !sample.branches.empty() && !chain_.empty()) {
    add_lbr_stack(sample.branches);
  } else if (const StackEnding recorded = recorded_ending(item.layout_event().attr, sample.misc);
             recorded.end != unwind::StackEnd::NotUnwound) {
    add(perfdata::CpuMode::User, chain_, Callers::ReturnAddresses);
    static_cast<StackEnding&>(stack_) = recorded;
  } else if (wants_unwinding(item, sample)) {
    add_unwound(item, sample);
    ends_as_chain = stack_.continued;
  } else {
    if (header_.arch == Arch::Arm64 && header_.dialect == perfdata::Dialect::Perf) insert_link_register(item, sample);
    add(perfdata::CpuMode::User, chain_, Callers::ReturnAddresses);
    ends_as_chain = true;
  }
  if (reached_max_depth_ || (ends_as_chain && reached_kernel_limit(item, sample))) {
    stack_.end = reached_max_depth_ ? unwind::StackEnd::MaxStack : unwind::StackEnd::KernelLimit;
    stack_.continued = false;
  }
  return stack_;
}

// The limit counts addresses and not markers. A deferred user chain is counted on its own.
bool StackWalker::reached_kernel_limit(const Item& item, const perfdata::Sample& sample) {
  const perfdata::U64Array& chain = sample.deferred_callchain.empty() ? sample.callchain : sample.deferred_callchain;
  if (chain.size() < kernel_limit(item)) return false;
  size_t addresses = 0;
  for (size_t index = 0; index < chain.size(); ++index) addresses += chain[index] < perfdata::chain_marker::kFirst;
  return addresses == kernel_limit(item);
}

void StackWalker::add(perfdata::CpuMode mode, std::span<const Address> addresses, Callers callers) {
  reached_max_depth_ |= addresses.size() > max_depth_ - stack_.addresses.size();
  bool follows_call = false;
  for (const Address address : addresses.first(std::min(addresses.size(), max_depth_ - stack_.addresses.size()))) {
    // Field by field: a whole entry would be read back before its parts have been stored.
    StackAddress& entry = stack_.addresses.emplace_back();
    entry.address = address;
    entry.mode = mode;
    entry.follows_call = std::exchange(follows_call, callers == Callers::ReturnAddresses);
  }
}

bool StackWalker::split_chain(const perfdata::Sample& sample) {
  namespace marker = perfdata::chain_marker;
  chain_.clear();
  auto mode = perfdata::is_guests(sample.mode) ? sample.mode : perfdata::CpuMode::User;
  const auto add_part = [&] {
    if (!chain_.empty()) add(mode, chain_, Callers::ReturnAddresses);
    chain_.clear();
  };
  for (size_t index = 0; index < sample.callchain.size(); ++index) {
    const uint64_t entry = sample.callchain[index];
    if (entry < marker::kFirst) {
      chain_.push_back(Address{entry});
      continue;
    }
    if (entry == marker::kUserDeferred) break;  // a cookie follows
    if (entry == marker::kGuest) continue;      // one of the two that say more follows
    const perfdata::CpuMode next = mode_after_marker(entry);
    if (next == perfdata::CpuMode::Unknown) return false;
    add_part();
    mode = next;
  }
  if (mode != perfdata::CpuMode::User) add_part();
  for (size_t index = 0; index < sample.deferred_callchain.size(); ++index) {
    const uint64_t entry = sample.deferred_callchain[index];
    if (entry < marker::kFirst) chain_.push_back(Address{entry});
  }
  return true;
}

void StackWalker::add_lbr_stack(const perfdata::BranchStack& branches) {
  chain_.assign(1, branches[0].to);
  for (size_t index = 0; index < branches.size(); ++index) chain_.push_back(branches[index].from);
  add(perfdata::CpuMode::User, chain_, Callers::Calls);
}

bool StackWalker::wants_unwinding(const Item& item, const perfdata::Sample& sample) const {
  // Kernel threads have no user registers.
  if (sample.user_registers.values.empty()) return false;
  if (!item.layout_event().attr.samples(perfdata::sample_bit::kStackUser)) return false;
  // simpleperf and hiperf may have unwound it already, and then the chain is their result.
  const bool has_callers = chain_.size() > 1;
  return !has_callers || (header_.dialect == perfdata::Dialect::Perf && !sample.user_stack.empty());
}

void StackWalker::add_unwound(const Item& item, const perfdata::Sample& sample) {
  if (stack_.addresses.empty() && sample.mode != perfdata::CpuMode::User && sample.ip != Address{}) {
    add(sample.mode, std::span(&sample.ip, 1), Callers::Calls);
  }
  stack_.end = unwind::StackEnd::Unsupported;
  if (can_unwind(header_, sample)) {
    const auto& unwound = unwinder().unwind(user_state_of(sample, chain_), SpaceAsCodeMap(item));
    stack_.end = unwound.end;
    stack_.continued = unwound.addresses.size() > unwound.unwound;
    add(perfdata::CpuMode::User, unwound.addresses, Callers::Calls);
  }
  if (stack_.end != unwind::StackEnd::Unsupported) return;

  if (!std::exchange(told_unsupported_, true)) session_.diagnostics().warn(why_not_unwound(header_));
  stack_.continued = chain_.size() > 1;
  if (chain_.empty() && sample.mode == perfdata::CpuMode::User) chain_.push_back(sample.ip);
  add(perfdata::CpuMode::User, chain_, Callers::ReturnAddresses);
}

void StackWalker::insert_link_register(const Item& item, const perfdata::Sample& sample) {
  if (chain_.empty() || !can_unwind(header_, sample)) return;
  const auto caller = unwinder().caller_in_link_register(chain_[0], user_state_of(sample, {}), SpaceAsCodeMap(item));
  // A compiler may describe a prologue only at its end, by when the chain has the caller already.
  if (caller && (chain_.size() == 1 || chain_[1] != *caller)) {
    chain_.insert(chain_.begin() + 1, *caller);
  }
}

unwind::Unwinder& StackWalker::unwinder() {
  if (!unwinder_) unwinder_ = std::make_unique<unwind::Unwinder>(header_.arch, session_.unwind_tables());
  return *unwinder_;
}

}  // namespace perfly::session
