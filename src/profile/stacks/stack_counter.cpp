#include "profile/stacks/stack_counter.h"

#include "profile/stacks/sample_stack.h"

namespace perfly::profile {

StackCounter::StackCounter(session::Session& session, const StackProfileOptions& options, const perfdata::Event* only)
    : labels(1),
      events(session.header().events.size()),
      options_(options),
      only_(only),
      filter_(session.filter()),
      resolver_(session),
      builder_(resolver_) {}

void StackCounter::process(const session::Batch& batch, TextBuffer& /*out*/) {
  if (options_.rows) row_batches.emplace_back(Rows{batch.serial, {}}).rows.reserve(batch.items.size());
  for (const session::Item& item : batch.items) {
    batch.prefetch_after(item);
    if (!item.is_sample() || (only_ != nullptr && item.event != only_)) continue;
    if (!resolver_.decode(batch, item, sample_) || !filter_.accepts(item, sample_, resolver_)) continue;

    const uint32_t event = item.event->index;
    const uint32_t stack = stack_of(item);
    const uint32_t thread = number_of(*item.thread);
    events[event].amount += {1, sample_.period};
    if (options_.rows) {
      row_batches.back().rows.push_back(
          {item.time, sample_.period, stack, thread, sample_.cpu, static_cast<uint16_t>(event), sample_.mode});
    } else {
      add_to_total(event, thread, stack, sample_.period);
    }
  }
}

uint32_t StackCounter::stack_of(const session::Item& item) {
  const session::Stack& stack = options_.callers ? builder_.build(item, sample_) : no_stack_;
  if (options_.checkup) examiner.add(item, sample_, resolver_.frame(item, sample_.mode, sample_.ip), stack);
  if (!stack.frames.empty()) events[item.event->index].has_stacks = true;

  path_.clear();
  if (stack.is_cut()) path_.push_back(0);
  for_each_counted_frame(resolver_, item, sample_, stack, [&](const session::Frame& frame) {
    const uint32_t label = frame.id() < label_of_frame_.size() ? label_of_frame_[frame.id()] : 0;
    path_.push_back(label != 0 ? label : new_label(frame));
  });
  return tree.path(path_);
}

uint32_t StackCounter::new_label(const session::Frame& frame) {
  auto label = static_cast<uint32_t>(labels.size());
  if (options_.detail == Detail::Functions) {
    label = label_of_function_.try_emplace({frame.object(), frame.symbol()}, label).first->second;
  }
  if (label == labels.size()) {
    labels.push_back({&frame, frame.is_inlined() && !path_.empty() ? labels[path_.back()].inline_depth + 1 : 0});
  }
  if (frame.id() >= label_of_frame_.size()) label_of_frame_.resize(size_t{frame.id()} * 2 + 1);
  return label_of_frame_[frame.id()] = label;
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

void StackCounter::add_to_total(uint32_t event, uint32_t thread, uint32_t stack, uint64_t weight) {
  if (stack >= recent_total_.size()) recent_total_.resize(size_t{stack} * 2 + 1);
  uint32_t& recent = recent_total_[stack];
  if (recent == 0 || totals[recent - 1].thread != thread || totals[recent - 1].event != event) {
    const auto [entry, is_new] = total_numbers_.try_emplace({event, thread, stack}, totals.size());
    if (is_new) totals.push_back({event, thread, stack});
    recent = entry->second + 1;
  }
  StackTotal& total = totals[recent - 1];
  total.amount += {1, weight};
  total.squared_weights += static_cast<double>(weight) * static_cast<double>(weight);
}

}  // namespace perfly::profile
