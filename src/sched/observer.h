// What a Tracker makes of the scheduler's events, and the interface that receives it. Times are in nanoseconds.
// Threads and states live as long as the tracker.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/types.h"
#include "sched/task_state.h"

namespace perfly::session {
struct Item;
}

namespace perfly::sched {

// A thread as it was at some time. It never changes: a new name makes a new Thread with the same `index`.
struct Thread {
  uint32_t index = 0;   // dense, one for each life of a tid; each CPU's idle task has its own
  uint32_t serial = 0;  // dense, one for each Thread
  Tid tid{};
  Pid pid = Pid::None;
  Tid parent = Tid::None;
  std::string name;  // "swapper" for an idle task
  std::string comm;  // as tracepoints spell it, which may be cut short; "swapper/1" for an idle task

  bool is_idle() const { return tid == Tid{0}; }
};

enum class Activity : uint8_t {
  Running,
  Waiting,  // for a CPU
  Sleeping,
  Uninterruptible,
  Idle,     // a kernel thread without work
  Other,    // stopped, traced, parked, or in a state whose letter is not known
  Unknown,  // across lost events or switches that do not pair up
};
inline constexpr size_t kActivityCount = 7;
std::string_view name_of(Activity activity);

// A thread's intervals follow each other without gaps, from its first event to its death or the recording's end.
struct Interval {
  const Thread* thread;
  uint64_t start, end;
  Activity activity;
  int32_t cpu;             // where it ran, or where it ran after Waiting; otherwise -1
  const TaskState* state;  // of the switch that began the interval; null if none did
  const Thread* waker;     // for Waiting that a thread began by a wake-up; otherwise null
};

// One stay of a thread, or of the idle task, on a CPU. There is none for time that is not known.
struct Slice {
  const Thread* thread;
  uint64_t start, end;
  int32_t cpu;
  int32_t priority;
  const TaskState* end_state;  // null if the recording ended first
};

struct Switch {
  const session::Item* item;  // holds during the call
  uint64_t time;
  int32_t cpu;
  int32_t previous_priority;
  const Thread* previous;
  const Thread* next;
  const TaskState* state;  // that `previous` is left in

  // Of the stay of `previous` that ends here; each is 0 if it is not known.
  uint64_t began;
  uint64_t last_left;               // when its stay before that ended
  uint64_t became_ready;            // by that end or by the first wake-up since, which may be later than `began`
  const TaskState* last_left_with;  // null unless `last_left` is known
  bool follows_gap;                 // events are missing since this CPU's last switch
};

enum class WakeContext : uint8_t { Thread, SoftInterrupt, Interrupt };
std::string_view name_of(WakeContext context);

struct Wakeup {
  uint64_t time;
  int32_t cpu;
  int32_t target_cpu;   // -1 if not recorded
  const Thread* waker;  // in an interrupt, merely the thread that was interrupted
  const Thread* woken;
  WakeContext context;
  bool is_first;  // of a new thread
};

struct Migration {
  uint64_t time;
  int32_t cpu;
  int32_t from_cpu, to_cpu;
  const Thread* mover;
  const Thread* moved;
};

// A wait for a CPU.
struct Delay {
  enum class Kind : uint8_t {
    Plain,       // as `perf sched latency` counts them
    Overtaken,   // its wake-up came before the switch that it began with
    Unfinished,  // when the recording ended; it has no `cpu`
  };

  const Thread* thread;
  uint64_t start, end;
  int32_t cpu;
  const TaskState* preempted_in;  // null if a wake-up began it
  Kind kind = Kind::Plain;
};

// Called in order of time, by one thread at a time. Intervals and slices are told when they end, before the switch
// that ends them.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void on_interval(const Interval& /*interval*/) {}
  virtual void on_slice(const Slice& /*slice*/) {}
  virtual void on_delay(const Delay& /*delay*/) {}
  virtual void on_switch(const Switch& /*change*/) {}
  // `begins_wait` is false for a wake-up of a thread that was not asleep.
  virtual void on_wakeup(const Wakeup& /*wakeup*/, bool /*begins_wait*/) {}
  virtual void on_migration(const Migration& /*migration*/) {}
  // The kernel's own account of CPU time, from sched_stat_runtime.
  virtual void on_runtime(const Thread& /*thread*/, uint64_t /*time*/, int32_t /*cpu*/, uint64_t /*runtime*/) {}
};

}  // namespace perfly::sched
