#include "sched/run_summary.h"

#include <algorithm>

namespace perfly::sched {

ThreadRuns& RunSummarizer::runs_of(const Thread& thread) {
  if (thread.index >= threads_.size()) threads_.resize(thread.index + 1);
  return threads_[thread.index];
}

void RunSummarizer::note_switch(uint64_t time, int32_t cpu) {
  if (static_cast<size_t>(cpu) >= cpus_.size()) cpus_.resize(cpu + 1);
  cpus_[cpu].has_switched = true;
  first_switch_ = std::min(first_switch_, time);
  last_switch_ = std::max(last_switch_, time);
}

void RunSummarizer::add_idle(int32_t cpu, uint64_t length, const SwitchStack* stack) {
  cpus_[cpu].idle += length;
  if (stack == nullptr) return;
  auto& [time, count] = cpus_[cpu].time_and_count_by_stack[stack];
  time += length;
  ++count;
}

void RunSummarizer::add_wait(const Thread& thread, const TaskState* began_in, uint64_t length, uint64_t delay) {
  ThreadRuns& runs = runs_of(thread);
  runs.delay += delay;
  if (began_in == nullptr) return;
  if (began_in->stays_runnable()) {
    runs.preempted += length;
  } else {
    (began_in->kind == StateKind::Uninterruptible ? runs.io_wait : runs.sleep) += length;
  }
}

RunSummary RunSummarizer::conclude(const Tracker& tracker) const {
  RunSummary summary{.span = last_switch_ - std::min(first_switch_, last_switch_), .coverage = tracker.coverage()};
  for (size_t index = 0; index < threads_.size(); ++index) {
    const samples::Durations& stays = threads_[index].stays;
    if (stays.count() == 0) continue;
    summary.threads.emplace_back(threads_[index]).thread = tracker.thread(index);
    summary.switches += stays.count();
    summary.total += stays.total();
  }
  std::ranges::stable_sort(summary.threads, {}, [](const ThreadRuns& runs) { return runs.thread.tid; });

  for (size_t number = 0; number < cpus_.size(); ++number) {
    if (!cpus_[number].has_switched) continue;
    CpuIdleTime& idle = summary.cpus.emplace_back(CpuIdleTime{static_cast<int32_t>(number), cpus_[number].idle});
    for (const auto& [stack, sums] : cpus_[number].time_and_count_by_stack) {
      idle.by_stack.push_back({*stack, sums.first, sums.second});
    }
    std::ranges::sort(idle.by_stack, [](const IdleStack& left, const IdleStack& right) {
      return std::tie(right.time, left.stack) < std::tie(left.time, right.stack);
    });
  }
  return summary;
}

}  // namespace perfly::sched
