// Turns context switches, and the samples that `record --off-cpu` takes at them, into time.
//
//   thread:   ---running--s----S......asleep......W...runnable...I---s--running---E
//                         ^    ^ off-CPU sample   ^ wake-up      ^ switch in      ^ exit
//
// An off-CPU sample is held until its thread runs again or the recording ends. It weighs the nanoseconds until the
// wake-up, and a copy of it those from there on. A switch without a sample gets a stand-in. For wall time, a running
// sample weighs all that its thread ran since the one before, and a copy of the thread's last takes the rest. So a
// thread's weights add up to the time from its first record to its exit.
#pragma once

#include <map>

#include "samples/off_cpu.h"
#include "samples/waits/wait_describer.h"

namespace perfly::samples {

class SwitchClock final : public session::Stage {
 public:
  SwitchClock(Query& query, OffCpuEvents events);

  void advance(session::Batch& batch) override;
  void finish(session::Batch& batch) override;

 private:
  struct OpenWait {
    uint64_t start = 0;
    Wait wait;
    std::optional<session::MadeSample> sample;
    int32_t cpu = -1;
    uint64_t woken = 0;
    std::optional<Wakeup> wakeup_before;  // the last one while the thread was still on its CPU
    bool has_switch = false;
    bool is_left_out = false;  // sampling was off, as it is during --delay
    bool is_birth = false;     // it counts only if the new thread is seen to start, since it may not be measured
  };
  struct Clock {
    std::shared_ptr<const session::Thread> thread;
    uint64_t counted_until = 0;
    uint64_t last_seen = 0;
    ClippedTime unsampled;  // running time that no sample has taken yet
    std::optional<Interval> running;
    std::optional<session::MadeSample> last_running;
    std::optional<OpenWait> open;
    ThreadTimes times;
    bool is_measured = false;  // other threads' records may name one that is not
  };

  void take_sample(const session::Item& item, session::Batch& batch);
  void take_running(session::MadeSample sample, Clock& clock, session::Batch& batch);
  void take_blocked(const session::Item& item, session::MadeSample sample, Clock& clock, session::Batch& batch);
  void take_wakeup(const session::Item& item, Bytes raw);
  void take_side_band(const session::Item& item, session::Batch& batch);
  void take_switch(const session::Item& item, Clock& clock, session::Batch& batch);
  void take_time_mark(const session::Item& item);
  uint64_t time_of_last_certainty() const;
  Clock* clock_of(const session::Item& item, uint64_t first_time);

  void run_until(uint64_t time, Clock& clock, session::Batch& batch);
  void apply_wakeup_before(OpenWait& open);
  void forget_wakeups_before();
  void begin_wait(uint64_t time, Clock& clock, session::Batch& batch);
  void end_wait(uint64_t time, Clock& clock, session::Batch& batch);
  void emit_part(session::MadeSample sample, const Wait& wait, uint64_t end, Clock& clock, session::Batch& batch);
  void end_thread(uint64_t time, Clock& clock, session::Batch& batch);

  Query& query_;
  const TimeWindow& window_;
  OffCpuEvents events_;
  WaitDescriber describer_;
  std::map<uint32_t, Clock> clocks_;          // of the threads that live, by task
  absl::flat_hash_map<Tid, uint32_t> tasks_;  // of those
  // By the woken thread. The recorder may tell of a wait only at its end, or the thread has yet to leave its CPU.
  absl::flat_hash_map<Tid, Wakeup> early_wakeups_;
  std::vector<bool> has_exited_;  // by task
  std::vector<session::Item> arrived_;
  uint64_t latest_time_ = 0;
  uint64_t last_mark_ = 0, closing_mark_ = 0;  // see record/waits/time_marks.h
  bool are_switches_sampled_ = false;
};

}  // namespace perfly::samples
