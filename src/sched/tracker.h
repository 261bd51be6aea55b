// The ordered stage that follows every thread and CPU through the scheduler's events and tells an Observer.
//
//     Tracker tracker(session, observer);
//     tracker.run();                 // alone; or `tracker.join(plan)`, beside other work in the same pass
//
// A thread goes round Running -> Sleeping (or Uninterruptible, Idle, Other) -> Waiting -> Running, or from Running
// straight to Waiting. Where an event shows that others are missing, the interval in progress becomes Unknown.
#pragma once

#include <optional>
#include <vector>

#include "sched/event_layout.h"
#include "sched/observer.h"
#include "sched/roster.h"
#include "session/plan.h"

namespace perfly::session {
class Session;
}

namespace perfly::sched {

// What the events cover, and what is missing from them. The session's diagnostics tell the same in words.
struct Coverage {
  uint64_t first_time = 0, last_time = 0;  // of scheduler events
  uint32_t cpu_count = 0;
  uint64_t switches = 0;
  uint64_t unpaired_switches = 0;
  uint64_t lost_events = 0;
  bool has_wakeups = false;  // without them, sleep includes the wait for a CPU that follows it
  bool has_runtime = false;
};

class Tracker final : public session::Stage {
 public:
  // Throws unless has_switches(session.header()). It ignores the session's filter: see ThreadFilter.
  Tracker(session::Session& session, Observer& observer);

  // Adds this stage, and asks for the records that are not samples, which the plan's workers will then see too.
  void join(session::Plan& plan);
  // Reads the recording. The observer may be called on another thread.
  void run();

  void advance(session::Batch& batch) override;
  void finish(session::Batch& batch) override;

  const perfdata::Event& switch_event() const { return *layouts_.switch_event; }

  // These are for an observer, or for after the run.
  const Coverage& coverage() const { return coverage_; }
  size_t thread_count() const { return roster_.lives().size(); }
  // With its latest name.
  const Thread& thread(size_t index) const { return *roster_.lives()[index].thread; }
  // When the longest wait in progress began.
  uint64_t earliest_wait() const;
  // The stay in progress on a CPU, up to now, if it is known.
  std::optional<Slice> open_slice(int32_t cpu) const;

 private:
  struct Cpu {
    ThreadLife* idle = nullptr;
    ThreadLife* current = nullptr;  // null before the first event, and after a loss
    uint64_t since = 0;
    uint64_t last_switch = 0;
    int32_t priority = 0;
    bool has_lost_events = false;  // since the last switch
  };

  void take_sample(const session::Batch& batch, const session::Item& item, const EventLayout& layout);
  void take_side_band(const session::Item& item);
  void take_switch(const session::Batch& batch, const session::Item& item, const EventFields& fields, Cpu& cpu);
  void take_wakeup(const session::Item& item, const EventFields& fields, Cpu& cpu);
  void take_migration(const session::Item& item, const EventFields& fields, Cpu& cpu);
  void take_loss(const session::Item& item);
  void take_exec(Pid pid, uint64_t time);
  void notice_exec(Tid leaving, const TaskState& state, int32_t number);
  void replace_leader(ThreadLife& caller);
  void end_at_exit(ThreadLife& life);

  void add_cpus(size_t count);
  ThreadLife& life_of(Tid tid, Bytes comm, Cpu& cpu);
  ThreadLife& current_life(const session::Item& item, const EventFields& fields, Cpu& cpu);
  ThreadLife& newborn(const EventFields& fields);
  void learn_process(ThreadLife& life, const session::Item& item);
  void find_running(ThreadLife& life, Cpu& cpu, int32_t number);
  bool holds_current(const Cpu& cpu, int32_t number) const;

  void leave_cpu(ThreadLife& life, const TaskState& state, bool stay_is_known);
  void enter_cpu(ThreadLife& life, int32_t cpu);
  void end_interval(ThreadLife& life, bool is_known, int32_t cpu = -1);
  bool spans_gap(const ThreadLife& life) const;
  bool follows_chosen_threads() const;
  void tell_unfinished_waits();
  void tell_gaps();

  session::Session& session_;
  Observer& observer_;
  EventLayouts layouts_;
  TaskStates states_;
  Roster roster_;
  std::vector<Cpu> cpus_;
  Coverage coverage_;
  uint64_t now_ = 0;
  uint64_t last_loss_ = 0;
  uint64_t last_unpaired_ = 0;
  uint64_t first_unpaired_offset_ = 0;
  uint64_t late_events_ = 0;
};

}  // namespace perfly::sched
