#include "tui/model/call_node.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace perfly::tui {

void branch_out(CallNode& node, std::span<const uint32_t> functions) {
  constexpr size_t kAhead = 16;
  if (node.stacks.empty()) return;
  const std::vector<StackRest> stacks = std::move(node.stacks);
  node.stacks.clear();
  absl::flat_hash_map<uint32_t, uint32_t> places;
  uint32_t last_site = UINT32_MAX;
  uint32_t place = 0;
  for (size_t index = 0; index < stacks.size(); ++index) {
    if (index + kAhead < stacks.size()) __builtin_prefetch(stacks[index + kAhead].next);
    const StackRest& rest = stacks[index];
    if (*rest.next != last_site) {
      last_site = *rest.next;
      place = places.try_emplace(functions[last_site], node.branches.size()).first->second;
      if (place == node.branches.size()) node.branches.push_back({functions[last_site]});
    }
    const int step = rest.left > 0 ? 1 : -1;
    node.branches[place].add({rest.left == step ? nullptr : rest.next + step, rest.left - step, rest.weight});
  }
  std::ranges::stable_sort(node.branches, std::greater(), &CallNode::weight);
}

}  // namespace perfly::tui
