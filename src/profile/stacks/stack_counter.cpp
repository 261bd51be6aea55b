#include "profile/stacks/stack_counter.h"

namespace perfly::profile {

StackCounter::StackCounter(session::Session& session, const StackProfileOptions& options, const perfdata::Event* only)
    : labels(1),
      events(session.header().events.size()),
      options_(options),
      only_(only),
      filter_(session.filter()),
      resolver_(session),
      builder_(resolver_, without_inlining(session)) {}

void StackCounter::process(const session::Batch& batch, TextBuffer& /*out*/) {
  if (options_.rows) row_batches.emplace_back(Rows{batch.serial, {}}).rows.reserve(batch.items.size());
  for (const session::Item& item : batch.items) {
    batch.prefetch_after(item);
    if (!item.is_sample() || (only_ != nullptr && item.event != only_)) continue;
    if (!resolver_.decode(batch, item, sample_) || !filter_.accepts(item, sample_, resolver_)) continue;

    const uint32_t event = item.event->index;
    find_runs(item);
    const uint32_t thread = number_of(*item.thread);
    events[event].amount += {1, sample_.period};
    if (options_.rows) {
      const uint32_t stack = known_.find(sample_runs_, [&] { return stack_of(sample_runs_); });
      row_batches.back().rows.push_back(
          {item.time, sample_.period, stack, thread, sample_.cpu, static_cast<uint16_t>(event), sample_.mode});
    } else {
      add_to_total(event, thread, sample_.period);
    }
  }
}

void StackCounter::find_runs(const session::Item& item) {
  const session::Stack& stack = options_.callers ? builder_.build(item, sample_) : no_stack_;
  if (options_.checkup) examiner.add(item, sample_, resolver_.frame(item, sample_.mode, sample_.ip), stack);
  if (!stack.frames.empty()) events[item.event->index].has_stacks = true;

  sample_runs_.clear();
  if (stack.is_cut()) sample_runs_.push_back(runs_.child(PrefixTree::kRoot, 0));
  for_each_counted_frame(resolver_, item, sample_, stack, [&](const CountedFrame& frame) {
    const uint32_t run = frame.key() < run_of_frame_.size() ? run_of_frame_[frame.key()] : 0;
    sample_runs_.push_back(run != 0 ? run : new_run(frame));
  });
}

uint32_t StackCounter::new_run(const CountedFrame& frame) {
  uint32_t run = PrefixTree::kRoot, inline_depth = 0;
  frame.for_each_level(resolver_.session().frames(), [&](const session::Frame& level) {
    const auto next = static_cast<uint32_t>(labels.size());
    const uint32_t label = options_.detail == Detail::Functions
                               ? label_of_function_.try_emplace({level.object(), level.symbol()}, next).first->second
                               : label_of_frame_.try_emplace(&level, next).first->second;
    if (label == next) labels.push_back({&level, inline_depth});
    ++inline_depth;
    run = runs_.child(run, label);
  });
  if (frame.key() >= run_of_frame_.size()) run_of_frame_.resize(size_t{frame.key()} * 2 + 1);
  return run_of_frame_[frame.key()] = run;
}

uint32_t StackCounter::stack_of(std::span<const uint32_t> runs) {
  path_.clear();
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    for (uint32_t node = *run; node != PrefixTree::kRoot; node = runs_.nodes()[node].parent) {
      path_.push_back(runs_.nodes()[node].label);
    }
  }
  std::ranges::reverse(path_);
  return tree.path(path_);
}

uint32_t StackCounter::number_of(const session::Thread& thread) {
  if (thread.task->index >= recent_names_.size()) recent_names_.resize(size_t{thread.task->index} * 2 + 1);
  ThreadSlot& slot = recent_names_[thread.task->index];
  if (slot.comm != thread.comm) {
    const auto [entry, is_new] = thread_numbers_.try_emplace({thread.task, thread.comm}, threads.size());
    if (is_new) threads.push_back({thread.task, thread.comm});
    slot = {thread.comm, entry->second};
  }
  return slot.number;
}

void StackCounter::add_to_total(uint32_t event, uint32_t thread, uint64_t weight) {
  const size_t depth = sample_runs_.size();
  sample_runs_.push_back(event);
  sample_runs_.push_back(thread);
  const uint32_t index = known_.find(sample_runs_, [&] {
    totals.push_back({event, thread, stack_of(std::span(sample_runs_).first(depth))});
    return static_cast<uint32_t>(totals.size() - 1);
  });
  StackTotal& total = totals[index];
  total.amount += {1, weight};
  total.squared_weights += static_cast<double>(weight) * static_cast<double>(weight);
}

}  // namespace perfly::profile
