#include "export/ordered_stacks.h"

namespace perfly::exports {
namespace {

constexpr uint32_t kCutStackLabel = 0;

}  // namespace

StackFinder::StackFinder(samples::Query& query, OrderedStacks& stacks, bool marks_cut)
    : filter_(query.filter()),
      view_(query),
      index_(view_.resolver(),
             {[&stacks](const session::Frame& level, Address, uint32_t, bool) { return stacks.label_of(&level); }},
             {.with_own_frame = true, .cut_label = marks_cut ? std::optional(kCutStackLabel) : std::nullopt},
             stacks.found_) {}

OrderedStacks::OrderedStacks(samples::Query& query) : found_(query, query.jobs()), labels_(query.jobs()) {
  label_of(nullptr);
}

uint32_t OrderedStacks::label_of(const session::Frame* frame) {
  return labels_.number_of(profile::HashIndex::mix(0, reinterpret_cast<uint64_t>(frame)),
                           std::bind_front(std::equal_to(), frame), [frame] { return frame; });
}

uint32_t OrderedStacks::find(uint32_t leaf) {
  constexpr uint32_t kRoot = profile::PrefixTree::kRoot;
  const StableArray<Node>& nodes = found_.tree.nodes();
  for (uint32_t node = leaf; node != kRoot && paths_[node].node == kRoot; node = nodes[node].parent)
    unknown_.push_back(node);
  for (; !unknown_.empty(); unknown_.pop_back()) {
    const Node& node = nodes[unknown_.back()];
    profile::PrefixTree::Path path = paths_[node.parent];
    for (const uint32_t label : found_.frames.levels_of(node.label)) path = tree_.child(path, label);
    paths_[unknown_.back()] = path;
  }
  return paths_[leaf].node;
}

// Most new stacks differ from a known one in their innermost frame alone.
void OrderedStacks::prefetch_last_step(uint32_t leaf) const {
  if (leaf == profile::PrefixTree::kRoot || paths_[leaf].node != profile::PrefixTree::kRoot) return;
  const Node& node = found_.tree.nodes()[leaf];
  tree_.prefetch(paths_[node.parent], found_.frames.levels_of(node.label).front());
}

std::span<const uint32_t> OrderedStacks::add(const FoundStacks& found) {
  constexpr size_t kAhead = 8;
  paths_.resize(found_.tree.nodes().size());
  of_samples_.clear();
  for (size_t at = 0; at < found.size(); ++at) {
    if (at + 2 * kAhead < found.size()) prefetch_line(&paths_[found[at + 2 * kAhead].node]);
    if (at + kAhead < found.size()) prefetch_last_step(found[at + kAhead].node);
    of_samples_.push_back(find(found[at].node));
  }
  return of_samples_;
}

}  // namespace perfly::exports
