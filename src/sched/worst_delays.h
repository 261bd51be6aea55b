// The longest waits for a CPU, each with what began it and who had the CPU meanwhile.
#pragma once

#include <optional>
#include <vector>

#include "samples/query.h"
#include "sched/tracker.h"

namespace perfly::sched {

inline constexpr size_t kLongestWakeChain = 6;

struct WakeLink {
  uint64_t time;
  int32_t cpu;
  Thread waker;  // in an interrupt, merely the thread that was interrupted
  WakeContext context;
  bool is_first;  // it started a new thread
};

struct CpuHolder {
  Thread thread;
  int32_t cpu;
  int32_t priority;
  uint64_t time = 0;
  uint64_t stays = 0;
};

struct ExplainedDelay {
  Thread thread;
  uint64_t start, end;
  int32_t cpu;                            // that it got in the end, or is still queued on
  bool has_ended;                         // otherwise `end` is the recording's
  std::optional<TaskState> preempted_in;  // unless a wake-up began the wait
  // The wake-up of the thread, then the last one of its waker, and so on, back to an interrupt at most.
  std::vector<WakeLink> wakeups;
  std::vector<CpuHolder> holders;  // of each CPU while the thread was queued there; the longest first
  uint64_t unexplained = 0;        // the time for which no holder is known
};

struct WorstDelays {
  std::vector<ExplainedDelay> delays;  // the longest first
  Coverage coverage;
};

// Reads the recording. A delay is selected by the time and the CPU at which it ended.
WorstDelays find_worst_delays(samples::Query& query, size_t count);

}  // namespace perfly::sched
