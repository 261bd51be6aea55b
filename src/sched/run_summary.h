// The summary of `sched timehist`: each thread's stays on a CPU and the waits before them, and each CPU's idle time.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "samples/durations.h"
#include "sched/switch_stack.h"
#include "sched/tracker.h"

namespace perfly::sched {

struct ThreadRuns {
  Thread thread;
  samples::Durations stays;
  uint64_t migrations = 0;
  uint64_t sleep = 0, io_wait = 0, preempted = 0;  // the waits, by the state that began them
  uint64_t delay = 0;                              // the part of those spent ready
};

struct IdleStack {
  SwitchStack stack;
  uint64_t time = 0, count = 0;
};

struct CpuIdleTime {
  int32_t cpu;
  uint64_t time = 0;
  std::vector<IdleStack> by_stack;  // the longest first
};

struct RunSummary {
  std::vector<ThreadRuns> threads;  // by tid
  std::vector<CpuIdleTime> cpus;    // those that switched
  uint64_t switches = 0;
  uint64_t total = 0;  // of the threads' stays
  uint64_t span = 0;   // from the first switch to the last
  Coverage coverage;
};

class RunSummarizer {
 public:
  void note_switch(uint64_t time, int32_t cpu);
  void add_idle(int32_t cpu, uint64_t length, const SwitchStack* stack);
  void add_stay(const Thread& thread, uint64_t length) { runs_of(thread).stays.add(length); }
  void add_wait(const Thread& thread, const TaskState* began_in, uint64_t length, uint64_t delay);
  void add_migration(const Thread& thread) { ++runs_of(thread).migrations; }

  RunSummary conclude(const Tracker& tracker) const;

 private:
  struct Cpu {
    bool has_switched = false;
    uint64_t idle = 0;
    absl::flat_hash_map<const SwitchStack*, std::pair<uint64_t, uint64_t>> time_and_count_by_stack;
  };

  ThreadRuns& runs_of(const Thread& thread);

  std::vector<ThreadRuns> threads_;  // by Thread::index
  std::vector<Cpu> cpus_;
  uint64_t first_switch_ = UINT64_MAX, last_switch_ = 0;
};

}  // namespace perfly::sched
