// Gives the samples of --off-cpu their facts, makes samples of wake-ups, and applies --off-cpu-thresh.
//
// Where it can, the probe applies a threshold itself: see timed_waits.h. Otherwise a stack is copied before the length
// of its wait is known, and the records are held back:
//
//     kernel      sample  out ......... wake-up ... in      sample  out ......................|...... wake-up ... in
//     recording                                     short                                     sample  wake-up     in
//                                                                                 threshold --'
//
// Either sample says how much of the wait has elapsed. A short wait is never unwound, and takes about 80 bytes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>

#include "capture/capture_options.h"
#include "perfdata/event_list.h"
#include "perfdata/sample.h"
#include "perfdata/writer/description.h"
#include "record/unwinding/captured_record.h"
#include "record/waits/known_threads.h"
#include "record/waits/timed_waits.h"

namespace perfly::record {

class StackProbe;

class WaitWriter {
 public:
  // Null if there is nothing for one to do. Adds the events that it writes to `description`.
  static std::unique_ptr<WaitWriter> make(perfdata::Description& description, const capture::Sampling& sampling,
                                          StackProbe* probe, const perfdata::DescribedEvent& probe_event);
  WaitWriter(perfdata::Description& description, const capture::Sampling& sampling, StackProbe* probe,
             const perfdata::DescribedEvent& probe_event);

  // These three are for the threads that were blocked before the recording.
  const CallWaits& calls() { return known_.calls(); }
  void watch_blocked(Pid pid, Tid tid, const wait_piece& wait);
  perfdata::WaitFacts facts_of_blocked(Pid pid, const wait_piece& wait) { return known_.facts_of(wait, pid); }
  // Last before the events are enabled.
  void start();

  // Call it before each round is read.
  void begin_round();
  Round rewrite(Round round);
  // After `rewrite`, adds the samples of the open waits that have reached the age that the recording states. Gives
  // whether that has been done for all. `time` is how far the buffers have been read, or 0.
  bool tell_of_old_waits(uint64_t time, Round& out);
  // The samples of the waits that have not ended, for a file that does.
  Round release_all();
  // Once the events are disabled: `stop`, all that is in the buffers, `release_last`, and what has come since.
  void stop();
  Round release_last();

 private:
  struct Sleeper {
    Pid pid = Pid::None;
    std::optional<CapturedRecord> held;
    std::optional<CapturedRecord> wakeup;         // of the wait that is held
    bool has_left = false, is_preempted = false;  // as the record of its switch tells
  };

  uint32_t kernel_tid_of(Tid tid) const;
  void give_settings(bool tells_of_returns);
  void end_in_time(CapturedRecord& captured, const perfdata::Record& record) const;
  void take_sample(CapturedRecord captured, Round& out);
  void take_wakeup(CapturedRecord captured, Round& out);
  // Returns whether the record is to be kept.
  bool take_side_band(const perfdata::Record& record, uint64_t time, Round& out);
  void release_due(uint64_t time, Round& out);
  void release_with_stack(Sleeper& sleeper, uint64_t time, Round& out);
  void release_as_short(Tid tid, Sleeper& sleeper, uint64_t time, Round& out);
  perfdata::WaitFacts facts_of_held(const Sleeper& sleeper, uint64_t time);
  void set_facts(CapturedRecord& sample, const perfdata::WaitFacts& facts);
  void add_kernel_frames(CapturedRecord& sample);
  const wait_piece& piece_of(const CapturedRecord& captured);

  uint64_t threshold_;
  bool keeps_switches_;
  StackProbe* probe_;  // null unless it watches waits
  KnownThreads known_;
  perfdata::EventList events_;
  uint32_t blocked_event_ = 0;
  perfdata::DescribedEvent short_event_;
  std::optional<TimedWaits> timed_;
  uint64_t read_until_ = 0;  // for `timed_`
  absl::flat_hash_map<Tid, Sleeper> threads_;
  std::deque<std::pair<uint64_t, Tid>> due_;  // the starts of held waits, in order; some have ended since
  uint64_t latest_time_ = 0;

  // Of the record in hand.
  perfdata::Sample sample_;
  wait_piece piece_{};
};

}  // namespace perfly::record
