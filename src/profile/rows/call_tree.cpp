#include "profile/rows/call_tree.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "profile/counting/parts.h"
#include "profile/counting_sort.h"

namespace perfly::profile {
namespace {

// By context, and within that as they were.
void put_samples_in_order(std::vector<StackSamples>& samples) {
  if (std::ranges::is_sorted(samples, {}, &StackSamples::context)) return;
  const auto [least, most] = std::ranges::minmax(samples | std::views::transform(&StackSamples::context));
  sort_by_counting(samples, most - least + 1, [first = least](const StackSamples& sum) { return sum.context - first; });
}

// For the stack that comes next.
uint32_t add_tree_node(CallTree& tree, uint32_t parent, uint32_t site) {
  if (tree.nodes.size() == INT32_MAX) throw Error(ErrorKind::Unsupported, "too many distinct stacks; try --max-stack");
  CallTree::Node& node = tree.nodes.emplace_back();
  node.site = site;
  node.caller = parent;
  node.end = tree.nodes.size();
  node.first_stack = tree.stacks.size();
  return node.end - 1;
}

// Enough unless several contexts have the same stacks.
size_t count_levels(std::span<const StackSamples> samples, const DistinctStacks& stacks) {
  size_t levels = 0;
  for (uint32_t node = std::max(samples.front().callers, 1U); node <= samples.back().callers; ++node)
    levels += stacks.frames[stacks.nodes[node].label].size();
  for (const StackSamples& stack : samples)
    levels += stack.innermost != kNoFrame ? stacks.frames[stack.innermost].size() : 1;
  return levels;
}

// The samples are in depth-first order, so copying what each one's path still lacks keeps the nodes in that order.
[[gnu::flatten]] void copy_paths(std::span<const StackSamples> samples, const DistinctStacks& stacks, CallTree& tree) {
  const auto add_frame = [&](uint32_t node, uint32_t physical) {
    for (const uint32_t site : stacks.frames[physical]) node = add_tree_node(tree, node, site);
    return node;
  };
  tree.stacks.reserve(samples.size());
  PathCopier copier(stacks);
  for (uint32_t at = 0; at < samples.size(); ++at) {
    if (at == 0 || samples[at].context != samples[at - 1].context) {
      tree.roots.push_back({samples[at].context, add_tree_node(tree, CallTree::kNone, CallTree::kNone), at});
      copier.start_at(tree.roots.back().node);
    }
    tree.stacks.push_back({copier.copy(samples[at], add_frame), samples[at].site});
    tree.roots.back().last_stack = at + 1;
  }
}

// Until now, an outermost frame has the root for its caller.
void find_ends(std::span<CallTree::Node> nodes) {
  for (CallTree::Node& node : nodes | std::views::reverse) {
    if (node.caller == CallTree::kNone) continue;
    CallTree::Node& parent = nodes[node.caller];
    parent.end = std::max(parent.end, node.end);
    if (parent.site == CallTree::kNone) node.caller = CallTree::kNone;
  }
}

void add_up_weights(std::span<const StackSamples> samples, std::vector<SampleWeight>& weight_before) {
  SampleWeight sum;
  weight_before.reserve(samples.size() + 1);
  weight_before.assign(1, sum);
  for (const StackSamples& stack : samples) {
    sum += stack.weight;
    weight_before.push_back(sum);
  }
}

}  // namespace

// A root may have a million children, but then the way up from the node is short.
uint32_t CallTree::sibling_over(uint32_t sibling, uint32_t node) const {
  constexpr int kSiblingsToTry = 8;
  for (int tried = 0; tried < kSiblingsToTry; ++tried, sibling = nodes[sibling].end) {
    if (node < nodes[sibling].end) return sibling;
  }
  while (nodes[node].caller != nodes[sibling].caller) node = nodes[node].caller;
  return node;
}

void make_call_tree(ProfilePart& part) {
  if (part.calls.roots.empty()) {
    const size_t levels = count_levels(part.samples, part.interval->stacks);
    part.calls.nodes.reserve(levels + levels / 4);
    put_samples_in_order(part.samples);
    copy_paths(part.samples, part.interval->stacks, part.calls);
    find_ends(part.calls.nodes);
  }
  add_up_weights(part.samples, part.calls.weight_before);
}

}  // namespace perfly::profile
