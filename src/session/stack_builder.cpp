#include "session/stack_builder.h"

#include "session/session.h"

namespace perfly::session {

using perfdata::CpuMode;
namespace chain_marker = perfdata::chain_marker;

StackBuilder::StackBuilder(Resolver& resolver) : resolver_(resolver), options_(resolver.session().options().stacks) {}

bool StackBuilder::add_chain(const Item& item, const perfdata::U64Array& chain, size_t count, CpuMode mode) {
  uint64_t version = Resolver::space_version(*item.thread, mode);
  for (size_t index = 0; index < count && stack_.frames.size() < options_.max_depth; ++index) {
    const uint64_t entry = chain[index];
    if (entry < chain_marker::kFirst) {
      stack_.frames.push_back({Address{entry}, &resolver_.frame(item, version, mode, Address{entry}), mode});
      continue;
    }
    if (entry == chain_marker::kUserDeferred) break;
    if (entry != chain_marker::kKernel && entry != chain_marker::kUser && entry != chain_marker::kHypervisor)
      return false;
    mode = entry == chain_marker::kKernel ? CpuMode::Kernel
           : entry == chain_marker::kUser ? CpuMode::User
                                          : CpuMode::Hypervisor;
    version = Resolver::space_version(*item.thread, mode);
  }
  return true;
}

const Stack& StackBuilder::build(const Item& item, const perfdata::Sample& sample) {
  stack_.frames.clear();
  const perfdata::U64Array& chain = sample.callchain;
  size_t count = chain.size();
  const bool has_lbr_stack = (item.layout_event().attr.branch_sample_type & perfdata::branch_bit::kCallStack) != 0;
  if (has_lbr_stack && !sample.branches.empty()) {
    for (count = 0; count < chain.size() && chain[count] != chain_marker::kUser;) ++count;
  }
  if (!add_chain(item, chain, count, CpuMode::User)) {
    stack_.frames.clear();
    return stack_;
  }
  add_chain(item, sample.deferred_callchain, sample.deferred_callchain.size(), CpuMode::User);
  if (count < chain.size()) {
    for (size_t index = 0; index <= sample.branches.size(); ++index) {
      const Address address = index == 0 ? sample.branches[0].to : sample.branches[index - 1].from;
      stack_.frames.push_back({address, &resolver_.frame(item, CpuMode::User, address), CpuMode::User});
    }
  }
  return stack_;
}

}  // namespace perfly::session
