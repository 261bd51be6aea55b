// The ordered stage that pairs entries with exits, follows threads and signals, and leaves steps for the workers:
//
//     Tracker tracker(query, options);
//     query.start(tracker.plan());
//     for (session::Batch batch; query.next(batch);) {
//       for (const Step& step : batch.attached<Steps>().all) {
//         if (step.kind == Step::Kind::Call) use(step, decoder.decode(step.call));
//       }
//     }
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <functional>
#include <optional>

#include "samples/event_switch.h"
#include "syscalls/deaths.h"
#include "syscalls/observations.h"
#include "syscalls/selection.h"
#include "syscalls/step.h"
#include "syscalls/surroundings.h"

namespace perfly::syscalls {

// A call that was in progress when the trace attached.
struct EarlierCall {
  int32_t number = 0;
  bool is_compat = false;
  uint64_t seen_at = 0;
  std::array<uint64_t, 6> registers{};
  std::vector<uint8_t> notes{};
};

// What a live trace knows beyond its records.
struct LiveKnowledge {
  std::function<Surroundings(Pid)> surroundings_of;  // for processes that began before the trace
  std::function<std::optional<EarlierCall>(Tid)> take_earlier_call;
  bool sees_all_threads = true;  // each call of each thread that shares descriptors with a traced one
  bool sees_new_threads = true;
  Pid command = Pid::None;
  // These are asked at the end.
  std::function<int()> signal_that_killed_command;
  std::function<uint64_t()> lost_before_buffers;
};

struct TrackerOptions {
  Selection selection;
  bool calls = true;
  bool signals = true;  // and deaths by them; only beside calls
  bool minor_faults = false;
  bool major_faults = false;
  bool failures_only = false;
  std::optional<uint64_t> longer_than;  // nanoseconds
  std::optional<uint64_t> max_steps;
  std::vector<int32_t> hidden_pids;
  samples::EventSwitchOptions event_switch;
  size_t string_size = 32;
  bool labels = true;                 // keep arguments, and name descriptors and threads; a summary needs neither
  bool show_interrupted = false;      // ignored if calls are chosen by their outcome
  std::optional<LiveKnowledge> live;  // then every event was asked for, and a call that blocks is shown as interrupted

  bool shows_signals() const { return signals && calls && labels; }
};

// Calls have no one event, object or symbol. Throws a Usage error if the query chooses by those.
void refuse_filters_of_samples(const samples::Query& query);

class Tracker : public session::Stage {
 public:
  // Throws if the selection names what the recording or its architecture lacks, or if there is nothing to show.
  Tracker(samples::Query& query, TrackerOptions options);

  session::Plan plan();
  void advance(session::Batch& batch) override;
  void finish(session::Batch& batch) override;

  // Whether `max_steps` have been made.
  bool is_done() const { return steps_left_ == 0; }

 private:
  enum class EventUse : uint8_t { Ignored, Calls, CallsAndShown, Shown, Fault };

  struct Process : Surroundings {
    explicit Process(Surroundings surroundings) : Surroundings(std::move(surroundings)) {}

    bool is_compat = false;
    Tid executing = Tid::None;                    // the thread that is in execve
    const session::Task* ended_leader = nullptr;  // another thread's exec would bring it back
    DeathWatch::Process fate;
  };
  struct ThreadState {
    std::shared_ptr<Process> process;
    OpenFiles files;
    std::shared_ptr<PidNamespace> ids_of_children;  // null if it is the process's own
    Tid last_child = Tid::None;                     // of the call under way
    std::optional<Step> death;                      // to be told when it has ended
    Step step;                                      // the call under way
    std::vector<uint8_t> notes;
    uint64_t previous_exit = 0;  // the time at which the call before the last one returned
    uint8_t observed_by = 0;     // 0 unless a call is under way
    bool is_selected = false;
    bool has_returned = false;  // from a call, and nothing has been lost since
  };

  // tracker.cpp: calls and events
  void choose_events();
  EventUse use_of(const perfdata::Event& event, bool is_named) const;
  void take_sample(const session::Batch& batch, const session::Item& item);
  void take_event(const session::Batch& batch, const session::Item& item, EventUse use);
  void count_short_sample(const session::Batch& batch, const session::Item& item);
  void take_side_band(const session::Item& item);
  void take_loss(uint64_t count, uint64_t time);
  void begin_call(ThreadState& state, const session::Item& item);
  void take_entry(ThreadState& state, const session::Item& item);
  void take_earlier_call(const session::Item& item);
  void take_exit(ThreadState& state, const session::Item& item);
  bool take_exit_without_entry(ThreadState& state, const session::Item& item);
  void add_labels(ThreadState& state);
  void add_result_label(ThreadState& state);
  void add_descriptor_label(ThreadState& state, uint8_t slot, int32_t descriptor) const;
  void add_thread_label(ThreadState& state, uint8_t slot, int32_t tid) const;

  bool is_in_view(const session::Item& item) { return !has_view_filter_ || passes_view_filter(item); }
  bool passes_view_filter(const session::Item& item);
  void show_pending();
  void abandon(ThreadState& state);
  void abandon_all();
  bool chooses_by_outcome() const { return options_.failures_only || options_.longer_than; }
  Step* emit(const Step& step, Bytes notes = {});
  void interject(const Step& step, Bytes notes = {});
  Step step_at(Step::Kind kind, const session::Item& item) const;

  // tracker_threads.cpp: how threads begin, change and end
  ThreadState& state_of(const session::Thread& thread) {
    return thread.task == recent_task_ ? *recent_state_ : find_state(thread);
  }
  ThreadState& find_state(const session::Thread& thread);
  std::shared_ptr<Process> process_of(Pid pid);
  void note_thread(const session::Thread& thread);
  void forget_thread(Tid tid);
  void take_fork(const session::Item& item);
  void take_exec(const session::Thread& thread);
  void adopt_exec(ThreadState& state);
  void take_thread_exit(const session::Item& item);
  void take_effect_of_entry(ThreadState& state) const;
  void take_effect_of_exit(ThreadState& state);

  // tracker_signals.cpp
  void take_signal(ThreadState& state, const session::Item& item);
  void show_signal(ThreadState& state, const session::Item& item, const Signal& signal);
  void show_death(const Step& death);
  void show_deaths_in_command();

  samples::Query& query_;
  TrackerOptions options_;
  MachineTables tables_;
  ObservationReader reader_;
  std::vector<EventUse> uses_;
  CallSet native_calls_;
  std::optional<CallSet> compat_calls_;
  bool has_view_filter_;
  bool has_calls_;
  bool names_descriptors_;
  bool sees_new_threads_;

  absl::node_hash_map<Tid, ThreadState> threads_;
  absl::flat_hash_map<Pid, std::shared_ptr<Process>> processes_;
  ThreadNames names_;
  DeathWatch deaths_;
  std::vector<Step> deaths_in_command_;  // whose signal only its status will tell
  const session::Task* recent_task_ = nullptr;
  ThreadState* recent_state_ = nullptr;
  ThreadState* unshown_ = nullptr;  // the thread whose entry is the last thing that happened
  unsigned quiet_rounds_ = 0;

  samples::EventSwitch switch_{query_.header(), options_.event_switch};
  bool is_switched_on_ = true;  // for the current sample
  samples::SampleView view_{query_};
  Observation observation_;
  Steps* steps_ = nullptr;
  const session::Item* item_ = nullptr;
  uint64_t origin_ = 0;
  uint64_t last_time_ = 0;
  uint64_t steps_left_;
  uint64_t lost_ = 0;
};

}  // namespace perfly::syscalls
