#include "profile/rows/call_graph.h"

#include <algorithm>
#include <cmath>

namespace perfly::profile {
namespace {

SampleWeight own_weight(const CallGraph& graph, uint32_t first, uint32_t last) {
  return first < last ? graph.own[last].before - graph.own[first].before : SampleWeight{};
}

// Of the own samples from `first` to `last`, the first that does not lie before a node.
uint32_t first_own_from(const CallGraph& graph, uint32_t node, uint32_t first, uint32_t last) {
  const auto own = graph.own.begin();
  if (first == last || own[first].node >= node) return first;
  if (own[last - 1].node < node) return last;
  return std::ranges::lower_bound(own + first, own + last, node, {}, &CallGraph::OwnSamples::node) - own;
}

// The same among all parts, for a caller that moves on in small steps.
uint32_t skip_own_before(const RowStacks& row, const CallGraph& graph, uint32_t first, uint32_t part, uint32_t node) {
  while (first + 1 < graph.own.size() && std::pair(row.own[first].part, graph.own[first].node) < std::pair(part, node))
    ++first;
  return first;
}

void prefetch_stack(const CallTree& tree, uint32_t stack) {
  prefetch_line(&tree.stacks[stack]);
  prefetch_line(&tree.weight_before[stack]);
}

}  // namespace

CallGraphBuilder::CallGraphBuilder(const Profile& profile, std::span<const uint32_t> functions)
    : sites_(profile.sites), parts_(profile.parts), functions_(functions), slot_of_(functions.size()) {}

// For a loop over `frames`.
const CallTree::Node& CallGraphBuilder::node_at(std::span<const RowStacks::Index> frames,
                                                const RowStacks::Index& frame) const {
  constexpr ptrdiff_t kAhead = 12;
  if (frames.data() + frames.size() - &frame > kAhead)
    prefetch_line(&parts_[(&frame)[kAhead].part].calls.nodes[(&frame)[kAhead].index]);
  return parts_[frame.part].calls.nodes[frame.index];
}

[[gnu::always_inline]] inline void CallGraphBuilder::add_cursor(uint32_t part, uint32_t node, SampleWeight weight,
                                                                const CallGraph& graph, uint32_t first_own,
                                                                uint32_t last_own, bool has_own) {
  const CallTree::Node& at = parts_[part].calls.nodes[node];
  if (weight.samples == 0 || at.site == CallTree::kNone) return;
  // Field by field: copying a cursor that was just assembled stalls the processor.
  StackCursor& cursor = next_.emplace_back();
  cursor.weight.period = weight.period;
  cursor.weight.samples = weight.samples;
  cursor.function = sites_.detail() >= Detail::Line ? functions_[at.site] : at.site;
  cursor.node = node;
  cursor.end = at.end;
  cursor.first_own = first_own;
  cursor.last_own = last_own;
  cursor.part = part;
  cursor.has_own = has_own;
  cursor.goes_on = !graph.downwards ? at.caller != CallTree::kNone
                   : has_own        ? graph.own[last_own - 1].node > node
                                    : at.end > node + 1;
}

// Gives each sample to the innermost of the row's frames in its stack. `on_frame(frame, all, own)` gets what falls to
// a frame, and `on_own(stack_end, weight, has_frame)` each of the row's own samples.
template <class OnFrame, class OnOwn>
void CallGraphBuilder::split_by_innermost_frame(const RowStacks& row, OnFrame on_frame, OnOwn on_own) const {
  struct OpenFrame {
    RowStacks::Index frame;
    uint32_t end;
    SampleWeight all, own;
  };
  std::vector<OpenFrame> path;
  const auto move_to = [&](uint32_t part, uint32_t node) {
    for (; !path.empty() && (path.back().frame.part != part || path.back().end <= node); path.pop_back())
      on_frame(path.back().frame, path.back().all, path.back().own);
  };
  auto own = row.own.begin();
  const auto take_own_before = [&](uint32_t part, uint32_t node) {
    constexpr ptrdiff_t kAhead = 12;
    for (; own != row.own.end(); ++own) {
      if (row.own.end() - own > kAhead) prefetch_stack(parts_[own[kAhead].part].calls, own[kAhead].index);
      const uint32_t end = parts_[own->part].calls.stacks[own->index].innermost;
      if (std::pair(own->part, end) >= std::pair(part, node)) break;
      const SampleWeight weight = parts_[own->part].calls.weight_of_stack(own->index);
      move_to(own->part, end);
      if (!path.empty()) path.back().own += weight;
      on_own(RowStacks::Index{own->part, end}, weight, !path.empty());
    }
    move_to(part, node);
  };
  for (const RowStacks::Index& frame : row.frames) {
    const CallTree::Node& node = node_at(row.frames, frame);
    take_own_before(frame.part, frame.index);
    const SampleWeight weight = parts_[frame.part].calls.weight_through(node);
    if (!path.empty()) path.back().all = path.back().all - weight;
    path.push_back({frame, node.end, weight});
  }
  take_own_before(UINT32_MAX, 0);
}

void CallGraphBuilder::list_own(const RowStacks& row, CallGraph& graph) const {
  constexpr size_t kAhead = 12;
  SampleWeight sum;
  graph.own.reserve(row.own.size() + 1);
  for (size_t at = 0; at < row.own.size(); ++at) {
    if (at + kAhead < row.own.size())
      prefetch_stack(parts_[row.own[at + kAhead].part].calls, row.own[at + kAhead].index);
    const auto [part, index] = row.own[at];
    graph.own.push_back({parts_[part].calls.stacks[index].innermost, sum});
    sum += parts_[part].calls.weight_of_stack(index);
  }
  graph.own.push_back({CallTree::kNone, sum});
}

// With the row's own samples.
void CallGraphBuilder::start_at_roots(const RowStacks& row, const CallGraph& graph) {
  for (uint32_t first = 0, last = 0; first < row.own.size(); first = last) {
    const auto [part, index] = row.own[first];
    const uint32_t root =
        std::ranges::upper_bound(parts_[part].calls.roots, index, {}, &CallTree::Root::last_stack)->node;
    const uint32_t end = parts_[part].calls.nodes[root].end;
    last = skip_own_before(row, graph, first, part, end);
    if (end > root + 1)
      step_down(graph, {own_weight(graph, first, last), 0, root, end, first, last, static_cast<uint16_t>(part), true});
  }
}

// With the own samples that the graph lists, or with all others.
void CallGraphBuilder::start_at_outermost_frames(const RowStacks& row, const CallGraph& graph, bool own_only) {
  uint32_t last = 0;
  RowStacks::Index covered_until{};
  for (const RowStacks::Index& frame : row.frames) {
    if (frame.part == covered_until.part && frame.index < covered_until.index) continue;
    const CallTree::Node& node = node_at(row.frames, frame);
    covered_until = {frame.part, node.end};
    const uint32_t first = skip_own_before(row, graph, last, frame.part, frame.index);
    last = skip_own_before(row, graph, first, frame.part, node.end);
    const SampleWeight own = own_weight(graph, first, last);
    const SampleWeight weight = own_only ? own : parts_[frame.part].calls.weight_through(node) - own;
    add_cursor(frame.part, frame.index, weight, graph, first, last, own_only);
  }
}

CallGraph CallGraphBuilder::as_in_perf(const RowStacks& row, bool callers_first, BranchLimit limit) {
  CallGraph graph{callers_first, limit};
  if (callers_first) {
    list_own(row, graph);
    start_at_roots(row, graph);
    start_at_outermost_frames(row, graph, false);
  } else {
    split_by_innermost_frame(
        row,
        [&](RowStacks::Index frame, SampleWeight all, SampleWeight own) {
          add_cursor(frame.part, frame.index, all - own, graph);
        },
        [&](RowStacks::Index end, SampleWeight weight, bool) { add_cursor(end.part, end.index, weight, graph); });
  }
  graph.root.total = weight_of_next();
  add_branches(graph.root, limit);
  return graph;
}

CallGraph CallGraphBuilder::whole_stacks(const RowStacks& samples) {
  CallGraph graph{true};
  list_own(samples, graph);
  start_at_roots(samples, graph);
  for (const auto [part, index] : samples.own) {
    const CallTree& tree = parts_[part].calls;
    if (tree.nodes[tree.stacks[index].innermost].site == CallTree::kNone)
      next_.push_back({tree.weight_of_stack(index), functions_[tree.stacks[index].site]});
  }
  graph.root.total = weight_of_next();
  add_branches(graph.root, {});
  return graph;
}

CallGraph CallGraphBuilder::callers(const RowStacks& row, Around around) {
  CallGraph graph;
  split_by_innermost_frame(
      row,
      [&](RowStacks::Index frame, SampleWeight all, SampleWeight own) {
        const SampleWeight weight = around.own_only ? own : all;
        const uint32_t first = around.omits_itself ? parts_[frame.part].calls.nodes[frame.index].caller : frame.index;
        graph.root.total += weight;
        if (first != CallTree::kNone) add_cursor(frame.part, first, weight, graph);
      },
      [&](RowStacks::Index end, SampleWeight weight, bool has_frame) {
        if (has_frame) return;
        graph.root.total += weight;
        add_cursor(end.part, end.index, weight, graph);
      });
  add_branches(graph.root, {});
  return graph;
}

CallGraph CallGraphBuilder::callees(const RowStacks& row, Around around) {
  CallGraph graph{true};
  if (around.own_only) list_own(row, graph);
  start_at_outermost_frames(row, graph, around.own_only);
  graph.root.total = weight_of_next();
  if (around.omits_itself) {
    std::vector<StackCursor> frames = std::exchange(next_, {});
    std::erase_if(frames, [](const StackCursor& cursor) { return !cursor.goes_on; });
    step(graph, frames);
  }
  add_branches(graph.root, {});
  return graph;
}

void CallGraphBuilder::branch_out(const CallGraph& graph, CallNode& node) {
  if (node.is_branched_out()) return;
  std::vector<StackCursor> cursors = std::exchange(node.cursors, {});
  step(graph, cursors);
  add_branches(node, graph.limit);
  cursors.clear();
  if (cursors.capacity() > next_.capacity()) next_.swap(cursors);
}

[[gnu::flatten]] void CallGraphBuilder::step(const CallGraph& graph, std::span<const StackCursor> cursors) {
  constexpr size_t kAhead = 8;
  for (size_t at = 0; at < cursors.size(); ++at) {
    if (at + kAhead < cursors.size()) {
      const CallTree::Node* later = &parts_[cursors[at + kAhead].part].calls.nodes[cursors[at + kAhead].node];
      prefetch_line(later);
      prefetch_line(later + 1);
    }
    graph.downwards ? step_down(graph, cursors[at]) : step_up(graph, cursors[at]);
  }
}

void CallGraphBuilder::step_up(const CallGraph& graph, const StackCursor& cursor) {
  const uint32_t caller = parts_[cursor.part].calls.nodes[cursor.node].caller;
  if (!next_.empty() && next_.back().node == caller && next_.back().part == cursor.part) {
    next_.back().weight += cursor.weight;
  } else {
    add_cursor(cursor.part, caller, cursor.weight, graph);
  }
}

void CallGraphBuilder::step_down(const CallGraph& graph, const StackCursor& cursor) {
  const CallTree& tree = parts_[cursor.part].calls;
  uint32_t child = cursor.node + 1;
  // Mostly all stacks go on to one child.
  if (tree.nodes[child].end == cursor.end && tree.nodes[child].first_stack == tree.nodes[cursor.node].first_stack)
    return add_cursor(cursor.part, child, cursor.weight, graph, cursor.first_own, cursor.last_own, cursor.has_own);
  for (uint32_t first = first_own_from(graph, child, cursor.first_own, cursor.last_own); child < cursor.end;) {
    if (cursor.has_own) {
      if (first == cursor.last_own) return;
      child = tree.sibling_over(child, graph.own[first].node);
    }
    const CallTree::Node& node = tree.nodes[child];
    const uint32_t last = first_own_from(graph, node.end, first, cursor.last_own);
    const SampleWeight own = own_weight(graph, first, last);
    const SampleWeight weight = cursor.has_own ? own : tree.weight_through(node) - own;
    add_cursor(cursor.part, child, weight, graph, first, last, cursor.has_own);
    first = last;
    child = node.end;
  }
}

SampleWeight CallGraphBuilder::weight_of_next() const {
  SampleWeight sum;
  for (const StackCursor& cursor : next_) sum += cursor.weight;
  return sum;
}

// Takes the cursors of `next_`.
void CallGraphBuilder::add_branches(CallNode& node, BranchLimit limit) {
  constexpr uint32_t kDropped = UINT32_MAX;
  steps_ += next_.size();
  SampleWeight going_on;
  slots_.clear();
  for (const StackCursor& cursor : next_) {
    uint32_t& number = slot_of_[cursor.function];
    if (number >= slots_.size() || slots_[number].function != cursor.function) {
      number = slots_.size();
      slots_.emplace_back().function = cursor.function;
    }
    slots_[number].weight += cursor.weight;
    slots_[number].cursors += cursor.goes_on ? 1 : 0;
    going_on += cursor.weight;
  }
  node.own = node.total - going_on;

  const auto least_by_percent = std::ceil(static_cast<double>(going_on.period) * (limit.percent / 100));
  const uint64_t least = std::max(limit.period, static_cast<uint64_t>(least_by_percent));
  kept_.clear();
  for (Slot& slot : slots_) {
    slot.branch = kDropped;
    if (slot.weight.period >= least) kept_.push_back(&slot);
  }
  std::ranges::sort(kept_, [this](const Slot* left, const Slot* right) {
    const uint64_t first = left->weight.period, second = right->weight.period;
    return first != second ? first > second : is_named_before(left->function, right->function);
  });
  node.branches.reserve(kept_.size());
  for (Slot* slot : kept_) {
    slot->branch = node.branches.size();
    node.branches.push_back({slot->function, slot->weight, slot->weight});
    if (slot->branch != 0) node.branches.back().cursors.reserve(slot->cursors);
  }

  // The heaviest branch mostly has most cursors, which stay where they are.
  size_t staying = 0;
  for (const StackCursor& cursor : next_) {
    const uint32_t branch = slots_[slot_of_[cursor.function]].branch;
    if (!cursor.goes_on || branch == kDropped) continue;
    branch == 0 ? void(next_[staying++] = cursor) : node.branches[branch].cursors.push_back(cursor);
  }
  next_.resize(staying);
  if (staying != 0) node.branches[0].cursors.swap(next_);
}

bool CallGraphBuilder::is_named_before(uint32_t left, uint32_t right) const {
  const Site &first = sites_[left], &second = sites_[right];
  if (first.symbol == nullptr && second.symbol == nullptr && first.address != second.address)
    return first.address < second.address;
  const auto by_name = [this](const Site& site) {
    return std::tuple(site.symbol == nullptr, site.symbol != nullptr ? site.symbol->name() : "", site.is_inlined(),
                      site.object != nullptr ? std::string_view(site.object->path()) : "",
                      site.symbol != nullptr ? site.symbol->start() : site.offset, site.is_cut_mark, site.line,
                      site.file, site.address, sites_.telling_offset_of(site));
  };
  return by_name(first) < by_name(second);
}

}  // namespace perfly::profile
