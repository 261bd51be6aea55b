#include "profile/stacks/prefix_tree.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace perfly::profile {
namespace {
constexpr unsigned kFirstSlotBits = 10;
}

PrefixTree::PrefixTree() : nodes_(1), slots_(size_t{1} << kFirstSlotBits), shift_(64 - kFirstSlotBits) {}

uint32_t PrefixTree::add(size_t slot, uint32_t parent, uint32_t label) {
  if (nodes_.size() == INT32_MAX) throw Error(ErrorKind::Unsupported, "too many distinct stacks; try --max-stack");
  const auto node = static_cast<uint32_t>(nodes_.size());
  nodes_.push_back({parent, label});
  slots_[slot] = {parent, label, node};
  if (nodes_.size() * 2 <= slots_.size()) return node;

  // Slots are in the order of their hashes' high bits, so this pass writes almost in sequence.
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.size() * 2));
  --shift_;
  for (const Slot& entry : old) {
    if (entry.node == kRoot) continue;
    size_t place = slot_of(entry.parent, entry.label);
    while (slots_[place].node != kRoot) place = (place + 1) & (slots_.size() - 1);
    slots_[place] = entry;
  }
  return node;
}

OrderedTree put_in_order(std::span<const PrefixTree::Node> nodes) {
  struct Pending {
    uint32_t label, node, new_parent;
  };
  std::vector<uint32_t> starts(nodes.size() + 2);
  for (const PrefixTree::Node& node : nodes.subspan(1)) ++starts[node.parent + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::pair<uint32_t, uint32_t>> children(nodes.size());
  for (uint32_t node = 1; node < nodes.size(); ++node) {
    children[starts[nodes[node].parent + 1]++] = {nodes[node].label, node};
  }

  OrderedTree ordered{.new_numbers = std::vector<uint32_t>(nodes.size())};
  ordered.nodes.reserve(nodes.size());
  std::vector<Pending> pending{{0, PrefixTree::kRoot, PrefixTree::kRoot}};
  std::vector<Pending> below;
  while (!pending.empty()) {
    const Pending next = pending.back();
    const auto number = static_cast<uint32_t>(ordered.nodes.size());
    ordered.nodes.push_back({next.new_parent, next.label});
    below.clear();
    while (!pending.empty() && pending.back().label == next.label && pending.back().new_parent == next.new_parent) {
      const uint32_t node = pending.back().node;
      pending.pop_back();
      ordered.new_numbers[node] = number;
      for (uint32_t at = starts[node]; at < starts[node + 1]; ++at) {
        below.push_back({children[at].first, children[at].second, number});
      }
    }
    std::ranges::sort(below, std::greater(), &Pending::label);
    pending.insert(pending.end(), below.begin(), below.end());
  }
  return ordered;
}

}  // namespace perfly::profile
