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

unwind::UserState user_state_of(const perfdata::Sample& sample, std::span<const Address> chain) {
  return {sample.user_registers.mask, sample.user_registers.values.bytes(), sample.user_stack, chain};
}

// Whether its addresses mean the same for as long as the space's code version does. What lies at a JIT compiler's
// address depends on the time, and a broken chain has addresses that are not code at all.
bool is_lasting_code(const AddressSpace& space, const Mapping& mapping) {
  return mapping.executable && (space.jit_dump() == nullptr || mapping.object->kind() == symbols::ObjectKind::File);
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
  } else if (has_lbr_stack && !sample.branches.empty() && !chain_.empty()) {
    add_lbr_stack(item, sample.branches);
  } else if (wants_unwinding(item, sample)) {
    add_unwound(item, sample);
  } else {
    if (header_.arch == Arch::Arm64 && header_.dialect == perfdata::Dialect::Perf) insert_link_register(item, sample);
    add(item, perfdata::CpuMode::User, chain_, Callers::ReturnAddresses);
  }
  if (!stack_.frames.empty()) resolver_.note_sample(stack_.frames.front().frame->holder(), stack_.is_cut());
  return stack_;
}

void StackBuilder::add(const Item& item, perfdata::CpuMode mode, std::span<const Address> addresses, Callers callers) {
  addresses = addresses.first(std::min(addresses.size(), options_.max_depth - depth_));
  depth_ += addresses.size();

  const uint64_t version = mode == perfdata::CpuMode::User ? item.thread->space.code_version() + 1
                                                           : Resolver::space_version(*item.thread, mode);
  const uint64_t space = version << 4 | raw(mode) << 1;
  const auto follows_call = [&](size_t index) { return index > 0 && callers == Callers::ReturnAddresses; };
  const auto key_of = [&](size_t index) {
    return LevelCache::Key{addresses[index], space | (follows_call(index) ? 1 : 0)};
  };

  for (size_t index = 0; index < addresses.size(); ++index) cache_.prefetch(key_of(index));
  for (size_t index = 0; index < addresses.size(); ++index) {
    std::span<const Frame* const> levels = cache_.find(key_of(index));
    if (levels.empty()) levels = find_levels(item, mode, key_of(index), follows_call(index));
    for (const Frame* level : levels) {
      StackFrame& entry = stack_.frames.emplace_back();
      entry.address = addresses[index];
      entry.frame = level;
      entry.mode = mode;
      entry.follows_call = follows_call(index);
    }
  }
}

std::span<const Frame* const> StackBuilder::find_levels(const Item& item, perfdata::CpuMode mode, LevelCache::Key key,
                                                        bool follows_call) {
  const Mapping* mapping = Resolver::mapping(*item.thread, mode, key.address);
  const bool lasts =
      mapping != nullptr && (mode != perfdata::CpuMode::User || is_lasting_code(item.thread->space, *mapping));
  found_ = lasts ? &frames_.intern(mapping->object, mapping->offset_of(key.address))
                 : &resolver_.frame(item, mode, key.address);
  const auto levels = options_.inlined ? frames_.source_levels(*found_, follows_call) : std::span(&found_, 1);
  if (lasts) cache_.store(key, levels);
  return levels;
}

bool StackBuilder::split_chain(const Item& item, const perfdata::Sample& sample) {
  namespace marker = perfdata::chain_marker;
  chain_.clear();
  auto mode = perfdata::CpuMode::User;
  const auto add_part = [&] {
    if (!chain_.empty()) add(item, mode, chain_, Callers::ReturnAddresses);
    chain_.clear();
  };
  for (size_t index = 0; index < sample.callchain.size(); ++index) {
    const uint64_t entry = sample.callchain[index];
    if (entry < marker::kFirst) {
      chain_.push_back(Address{entry});
      continue;
    }
    if (entry == marker::kUserDeferred) break;  // a cookie follows
    if (entry != marker::kUser && entry != marker::kKernel && entry != marker::kHypervisor) return false;
    add_part();
    mode = entry == marker::kUser     ? perfdata::CpuMode::User
           : entry == marker::kKernel ? perfdata::CpuMode::Kernel
                                      : perfdata::CpuMode::Hypervisor;
  }
  if (mode != perfdata::CpuMode::User) add_part();
  for (size_t index = 0; index < sample.deferred_callchain.size(); ++index) {
    const uint64_t entry = sample.deferred_callchain[index];
    if (entry < marker::kFirst) chain_.push_back(Address{entry});
  }
  return true;
}

void StackBuilder::add_lbr_stack(const Item& item, const perfdata::BranchStack& branches) {
  chain_.assign(1, branches[0].to);
  for (size_t index = 0; index < branches.size(); ++index) chain_.push_back(branches[index].from);
  add(item, perfdata::CpuMode::User, chain_, Callers::Calls);
}

bool StackBuilder::wants_unwinding(const Item& item, const perfdata::Sample& sample) const {
  // Kernel threads have no user registers.
  if (sample.user_registers.values.empty()) return false;
  if (!item.layout_event().attr.samples(perfdata::sample_bit::kStackUser)) return false;
  // simpleperf and hiperf may have unwound it already, and then the chain is their result.
  const bool has_callers = chain_.size() > 1;
  return !has_callers || (header_.dialect == perfdata::Dialect::Perf && !sample.user_stack.empty());
}

void StackBuilder::add_unwound(const Item& item, const perfdata::Sample& sample) {
  if (stack_.frames.empty() && sample.mode != perfdata::CpuMode::User && sample.ip != Address{}) {
    add(item, sample.mode, std::span(&sample.ip, 1), Callers::Calls);
  }
  stack_.end = unwind::StackEnd::Unsupported;
  if (can_unwind(header_, sample)) {
    const auto& unwound = unwinder().unwind(user_state_of(sample, chain_), SpaceAsCodeMap(item.thread->space));
    stack_.end = unwound.end;
    stack_.continued = unwound.addresses.size() > unwound.unwound;
    add(item, perfdata::CpuMode::User, unwound.addresses, Callers::Calls);
  }
  if (stack_.end != unwind::StackEnd::Unsupported) return;

  if (!std::exchange(told_unsupported_, true)) resolver_.session().diagnostics().warn(why_not_unwound(header_));
  stack_.continued = chain_.size() > 1;
  if (chain_.empty() && sample.mode == perfdata::CpuMode::User) chain_.push_back(sample.ip);
  add(item, perfdata::CpuMode::User, chain_, Callers::ReturnAddresses);
}

void StackBuilder::insert_link_register(const Item& item, const perfdata::Sample& sample) {
  if (chain_.empty() || !can_unwind(header_, sample)) return;
  const auto caller =
      unwinder().caller_in_link_register(chain_[0], user_state_of(sample, {}), SpaceAsCodeMap(item.thread->space));
  // A compiler may describe a prologue only at its end, by when the chain has the caller already.
  if (caller && (chain_.size() == 1 || chain_[1] != *caller)) {
    chain_.insert(chain_.begin() + 1, *caller);
  }
}

unwind::Unwinder& StackBuilder::unwinder() {
  if (!unwinder_) unwinder_ = std::make_unique<unwind::Unwinder>(header_.arch, resolver_.session().unwind_tables());
  return *unwinder_;
}

}  // namespace perfly::session
