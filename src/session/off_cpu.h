// Turns the samples that `record --off-cpu` takes at context switches into time.
//
//   thread:   ---running--s----S........blocked........I---s--running---E
//                         ^    ^ off-CPU sample        ^ switch in      ^ exit
//
// An off-CPU sample is held until its thread runs again, and weighs the nanoseconds between. For wall time, a running
// sample weighs all that its thread ran since the one before, and the thread's last sample takes the rest. So a
// thread's weights add up to the time from its first record to its last.
#pragma once

#include <vector>

#include "perfdata/header.h"
#include "session/plan.h"

namespace perfly::session {

inline constexpr std::string_view kWallEventName = "wall-clock";

// Null unless the recording was made with --off-cpu.
const perfdata::Event* find_off_cpu_event(const perfdata::Header& header);

class OffCpuStage : public Stage {
 public:
  // With `wall`, the samples of the first event become samples of `off_cpu` too. The stage must be given the records
  // that are not samples, and passes them on only with `keep_side_band`.
  OffCpuStage(const perfdata::Header& header, const perfdata::Event& off_cpu, bool wall, bool keep_side_band);

  void advance(Batch& batch) override;
  void finish(Batch& batch) override;

 private:
  struct Clock {
    uint64_t counted_until = 0;  // 0 before the thread's first record
    uint64_t unsampled = 0;      // running time that no sample has taken yet
    bool blocked = false;
    bool exited = false;

    Item held{};  // none while `held.event` is null
    Amendment amendment;
    std::shared_ptr<perfdata::Block> block;
    std::shared_ptr<const Thread> thread;
  };

  void take_sample(const Item& item, Clock& clock, Batch& batch);
  void take_side_band(const Item& item, Clock& clock, Batch& batch);
  static void count_until(uint64_t time, Clock& clock);
  void end_thread(uint64_t time, Clock& clock, Batch& batch) const;
  static void release(Clock& clock, Batch& batch);

  const perfdata::Event* off_cpu_;
  const perfdata::Event* running_;  // null unless wall time is wanted
  bool keep_side_band_;
  std::vector<Clock> clocks_;  // by task
  std::vector<Item> arrived_;
  uint64_t latest_time_ = 0;
};

}  // namespace perfly::session
