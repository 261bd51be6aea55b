#include "profile/stacks/named_tree.h"

#include <algorithm>

namespace perfly::profile {
namespace {

// The label of each function and thread of a profile.
struct ProfileLabels {
  std::vector<uint32_t> functions, threads;
};

std::vector<ProfileLabels> make_labels(std::span<const EventStacks> recordings, const NamedTreeOptions& options,
                                       std::vector<NamedTree::Label>& labels) {
  std::vector<ProfileLabels> numbers(recordings.size());
  std::vector<std::pair<NamedTree::Label, uint32_t*>> uses;
  const auto spell = [&](const std::string& name) { return options.spell != nullptr ? options.spell(name) : name; };
  for (size_t side = 0; side < recordings.size(); ++side) {
    const StackProfile& profile = *recordings[side].profile;
    numbers[side].functions.resize(profile.functions.size());
    numbers[side].threads.resize(profile.threads.size());
    for (size_t index = 0; index < profile.functions.size(); ++index) {
      const Function& function = profile.functions[index];
      const std::string_view object = function.object != nullptr ? function.object->name() : std::string_view();
      uses.push_back(
          {{spell(function.name), object, function.kind(), false, function.inlined}, &numbers[side].functions[index]});
    }
    for (size_t index = 0; options.thread_names && index < profile.threads.size(); ++index) {
      uses.push_back({{.name = spell(*profile.threads[index].comm), .is_thread = true}, &numbers[side].threads[index]});
    }
  }

  const auto key = [](const NamedTree::Label& label) { return std::tie(label.name, label.is_thread); };
  std::ranges::stable_sort(uses, [&](const auto& a, const auto& b) { return key(a.first) < key(b.first); });
  for (auto& [label, number] : uses) {
    if (labels.empty() || key(labels.back()) != key(label)) {
      labels.push_back(std::move(label));
    } else {
      if (labels.back().object != label.object) labels.back().object = {};
      labels.back().inlined &= label.inlined;
    }
    *number = labels.size() - 1;
  }
  return numbers;
}

}  // namespace

std::span<const StackTotal> EventStacks::totals() const {
  return std::ranges::equal_range(profile->totals, event, {}, &StackTotal::event);
}

NamedTree merge_by_name(std::span<const EventStacks> recordings, const NamedTreeOptions& options) {
  NamedTree named;
  const std::vector<ProfileLabels> labels = make_labels(recordings, options, named.labels);

  PrefixTree tree;
  std::vector<uint32_t> path, ends;
  for (size_t side = 0; side < recordings.size(); ++side) {
    const StackProfile& profile = *recordings[side].profile;
    for (const StackTotal& total : recordings[side].totals()) {
      path.clear();
      for (uint32_t stack = total.stack; stack != PrefixTree::kRoot; stack = profile.stacks[stack].parent) {
        path.push_back(labels[side].functions[profile.places[profile.stacks[stack].label].function]);
      }
      if (options.thread_names) path.push_back(labels[side].threads[total.thread]);
      if (!options.inverted) std::ranges::reverse(path);
      ends.push_back(tree.path(path));
    }
  }

  const OrderedTree ordered = put_in_order(tree.nodes());
  named.nodes.reserve(ordered.nodes.size());
  for (const auto& [parent, label] : ordered.nodes) {
    named.nodes.push_back({parent, label, named.nodes.empty() ? 0 : named.nodes[parent].depth + 1});
  }
  auto end = ends.begin();
  for (size_t side = 0; side < recordings.size(); ++side) {
    for (const StackTotal& total : recordings[side].totals()) {
      named.nodes[ordered.new_numbers[*end++]].self[side] += total.amount;
    }
    for (size_t index = named.nodes.size(); index-- > 0;) {
      NamedTree::Node& node = named.nodes[index];
      node.total[side] += node.self[side];
      if (index > 0) named.nodes[node.parent].total[side] += node.total[side];
    }
  }
  return named;
}

}  // namespace perfly::profile
