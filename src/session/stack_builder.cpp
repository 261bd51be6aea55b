#include "session/stack_builder.h"

#include "session/session.h"
#include "unwind/unwinder.h"

namespace perfly::session {
namespace {

class SpaceAsCodeMap final : public unwind::CodeMap {
 public:
  explicit SpaceAsCodeMap(const AddressSpace& space) : CodeMap(space.code_version() + 1), space_(space) {}

  unwind::CodeLocation locate(Address address) const override {
    const Mapping* mapping = space_.find(address);
    if (mapping == nullptr || !mapping->executable) return {};
    return {mapping->object, mapping->offset_of(address)};
  }

 private:
  const AddressSpace& space_;
};

unwind::UserState user_state_of(const perfdata::Sample& sample, std::span<const uint64_t> chain) {
  return {sample.user_registers.mask, sample.user_registers.values.bytes(), sample.user_stack, chain};
}

bool can_unwind(const perfdata::Header& header, const perfdata::Sample& sample) {
  return unwind::Unwinder::supports(header.arch) && header.order == ByteOrder::Little &&
         sample.user_registers.abi == perfdata::Registers::Abi::Bits64;
}

std::string why_not_unwound(const perfdata::Header& header) {
  if (!unwind::Unwinder::supports(header.arch) || header.order != ByteOrder::Little) {
    return "unwinding stack copies is not supported for this recording's architecture, only for x86-64 and arm64; "
           "its stacks have just the frames that were recorded";
  }
  return "unwinding stack copies is not supported for 32-bit programs, or without their pc and sp registers; "
         "their stacks have just the frames that were recorded";
}

}  // namespace

StackBuilder::StackBuilder(Resolver& resolver) : StackBuilder(resolver, resolver.session().options().stacks) {}

StackBuilder::StackBuilder(Resolver& resolver, StackOptions options)
    : resolver_(resolver),
      frames_(resolver.session().frames()),
      header_(resolver.session().header()),
      options_(options) {}

StackBuilder::StackBuilder(StackBuilder&&) noexcept = default;
StackBuilder::~StackBuilder() = default;

const Stack& StackBuilder::build(const Item& item, const perfdata::Sample& sample) {
  stack_.frames.clear();
  stack_.end = unwind::StackEnd::NotUnwound;
  stack_.continued = false;
  depth_ = 0;

  const bool has_lbr_stack = (item.layout_event().attr.branch_sample_type & perfdata::branch_bit::kCallStack) != 0;
  if (!split_chain(item, sample)) {
    stack_.frames.clear();
  } else if (has_lbr_stack && !sample.branches.empty() && !user_chain_.empty()) {
    add_lbr_stack(item, sample.branches);
  } else if (wants_unwinding(item, sample)) {
    add_unwound(item, sample);
  } else {
    if (header_.arch == Arch::Arm64) insert_link_register(item, sample);
    add_chain(item, perfdata::CpuMode::User, user_chain_);
  }
  if (!stack_.frames.empty()) resolver_.note_sample(stack_.frames.front().frame->holder(), stack_.is_cut());
  return stack_;
}

inline void StackBuilder::add(const Item& item, uint64_t version, perfdata::CpuMode mode, Address address,
                              bool follows_call) {
  if (depth_ == options_.max_depth) return;
  ++depth_;
  const Frame& frame = resolver_.frame(item, version, mode, address);
  if (!options_.inlined) return stack_.frames.push_back({address, &frame, mode, follows_call});
  for (const Frame* level : frames_.source_levels(frame, follows_call)) {
    stack_.frames.push_back({address, level, mode, follows_call});
  }
}

void StackBuilder::add_chain(const Item& item, perfdata::CpuMode mode, const std::vector<uint64_t>& chain) {
  const uint64_t version = Resolver::space_version(*item.thread, mode);
  for (size_t index = 0; index < chain.size(); ++index) add(item, version, mode, Address{chain[index]}, index > 0);
}

bool StackBuilder::split_chain(const Item& item, const perfdata::Sample& sample) {
  namespace marker = perfdata::chain_marker;
  user_chain_.clear();
  auto mode = perfdata::CpuMode::User;
  uint64_t version = 0;
  bool follows_call = false;
  for (size_t index = 0; index < sample.callchain.size(); ++index) {
    const uint64_t entry = sample.callchain[index];
    if (entry < marker::kFirst) {
      if (mode == perfdata::CpuMode::User) {
        user_chain_.push_back(entry);
      } else {
        add(item, version, mode, Address{entry}, std::exchange(follows_call, true));
      }
      continue;
    }
    if (entry == marker::kUserDeferred) break;  // a cookie follows
    if (entry != marker::kUser && entry != marker::kKernel && entry != marker::kHypervisor) return false;
    mode = entry == marker::kUser     ? perfdata::CpuMode::User
           : entry == marker::kKernel ? perfdata::CpuMode::Kernel
                                      : perfdata::CpuMode::Hypervisor;
    if (mode != perfdata::CpuMode::User) {
      // Entries before any marker are the user's, and keep their place.
      add_chain(item, perfdata::CpuMode::User, user_chain_);
      user_chain_.clear();
    }
    version = Resolver::space_version(*item.thread, mode);
    follows_call = false;
  }
  for (size_t index = 0; index < sample.deferred_callchain.size(); ++index) {
    const uint64_t entry = sample.deferred_callchain[index];
    if (entry < marker::kFirst) user_chain_.push_back(entry);
  }
  return true;
}

void StackBuilder::add_lbr_stack(const Item& item, const perfdata::BranchStack& branches) {
  const uint64_t version = Resolver::space_version(*item.thread, perfdata::CpuMode::User);
  add(item, version, perfdata::CpuMode::User, branches[0].to, false);
  for (size_t index = 0; index < branches.size(); ++index) {
    add(item, version, perfdata::CpuMode::User, branches[index].from, false);
  }
}

bool StackBuilder::wants_unwinding(const Item& item, const perfdata::Sample& sample) const {
  // Kernel threads have no user registers.
  if (sample.user_registers.values.empty()) return false;
  if (!item.layout_event().attr.samples(perfdata::sample_bit::kStackUser)) return false;
  // simpleperf and hiperf may have unwound it already, and then the chain is their result.
  const bool has_callers = user_chain_.size() > 1;
  return !has_callers || (header_.dialect == perfdata::Dialect::Perf && !sample.user_stack.empty());
}

void StackBuilder::add_unwound(const Item& item, const perfdata::Sample& sample) {
  if (stack_.frames.empty() && sample.mode != perfdata::CpuMode::User && sample.ip != Address{}) {
    add(item, Resolver::space_version(*item.thread, sample.mode), sample.mode, sample.ip, false);
  }
  stack_.end = unwind::StackEnd::Unsupported;
  if (can_unwind(header_, sample)) {
    const auto& unwound = unwinder().unwind(user_state_of(sample, user_chain_), SpaceAsCodeMap(item.thread->space));
    stack_.end = unwound.end;
    stack_.continued = unwound.addresses.size() > unwound.unwound;
    const uint64_t version = Resolver::space_version(*item.thread, perfdata::CpuMode::User);
    for (const Address address : unwound.addresses) add(item, version, perfdata::CpuMode::User, address, false);
  }
  if (stack_.end != unwind::StackEnd::Unsupported) return;

  if (!std::exchange(told_unsupported_, true)) resolver_.session().diagnostics().warn(why_not_unwound(header_));
  stack_.continued = user_chain_.size() > 1;
  if (user_chain_.empty() && sample.mode == perfdata::CpuMode::User) user_chain_.push_back(raw(sample.ip));
  add_chain(item, perfdata::CpuMode::User, user_chain_);
}

void StackBuilder::insert_link_register(const Item& item, const perfdata::Sample& sample) {
  if (user_chain_.empty() || !can_unwind(header_, sample)) return;
  const auto caller = unwinder().caller_in_link_register(Address{user_chain_[0]}, user_state_of(sample, {}),
                                                         SpaceAsCodeMap(item.thread->space));
  // A compiler may describe a prologue only at its end, by when the chain has the caller already.
  if (caller && (user_chain_.size() == 1 || user_chain_[1] != raw(*caller))) {
    user_chain_.insert(user_chain_.begin() + 1, raw(*caller));
  }
}

unwind::Unwinder& StackBuilder::unwinder() {
  if (!unwinder_) unwinder_ = std::make_unique<unwind::Unwinder>(header_.arch, resolver_.session().unwind_tables());
  return *unwinder_;
}

}  // namespace perfly::session
