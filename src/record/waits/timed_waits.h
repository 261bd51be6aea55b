// Applies --off-cpu-thresh where the probe times the waits itself (see wait_programs.bpf.h). The kernel then writes no
// sample and no switch, and the probe tells of each wait once, at its end:
//
//     probe       ......... end      .................. wake-up ... stack, end
//     recording             short                       wake-up     sample, switch in
//
// A wait that is open when a file or the recording ends gets its stack from /proc. So does one that is old, so that
// a recording which is cut off has the thread that hangs.
#pragma once

#include "capture/kernel/kernel_addresses.h"
#include "capture/process/socket_table.h"
#include "perfdata/writer/description.h"
#include "record/runtimes/runtime.h"
#include "record/unwinding/captured_record.h"
#include "record/waits/known_threads.h"

namespace perfly::record {

class TimedWaits {
 public:
  TimedWaits(ProbeMaps& maps, KnownThreads& known, perfdata::DescribedEvent blocked_event,
             perfdata::DescribedEvent short_event);

  // `short_event` must have it as its config1.
  static uint64_t age_of_old_waits(uint64_t threshold);

  // For a measured thread that is off its CPU without having been seen to leave it.
  void expect(Pid pid, Tid tid);
  void forget(Tid tid) { threads_.erase(tid); }
  // `piece` is that of a leaving or of a return.
  void take(CapturedRecord captured, const wait_piece& piece, Round& out);

  // On the events' clock.
  uint64_t now() const;
  // For after a round, whose last record is no later than `time`. Gives whether every old wait has its sample now.
  bool sample_old_waits(uint64_t time, Round& out);
  // All records up to `read_until` must have been taken, and none after `time`, which the samples get.
  Round sample_open_waits(uint64_t read_until, uint64_t time);

  // For when the events have been disabled. The probe goes on telling of returns, which are moved back to this time.
  void end_at(uint64_t time) { end_ = time; }
  uint64_t end() const { return end_; }
  // /proc tells nothing of a thread that waits for a CPU, so this waits until those have had one.
  Round sample_last_waits();

 private:
  struct Thread {
    Pid pid = Pid::None;
    uint32_t kernel_tid = 0;
    uint64_t heard_at = 0;
    uint64_t sampled_since = 0;  // the start of the open wait, if that has its sample already
    bool is_expected = false;
    std::string probed;  // by a runtime, as it left its CPU
  };
  struct StillWait {
    Tid tid;
    watched_thread watched;
    std::optional<wait_piece> wait;  // nothing if /proc does not tell
    std::vector<capture::KernelFrame> kernel_frames;
    UserSnapshot user;
  };

  std::optional<watched_thread> find_open_wait(const Thread& thread);
  std::vector<StillWait> read_open_waits(uint64_t latest_start, size_t most);
  Round samples_of(std::vector<StillWait>& waits, uint64_t time);

  ProbeMaps& maps_;
  KnownThreads& known_;
  perfdata::DescribedEvent blocked_event_, short_event_;
  absl::flat_hash_map<Tid, Thread> threads_;
  capture::KernelAddresses kernel_;
  uint64_t clock_offset_ = 0;  // which a time namespace makes
  uint64_t next_search_ = 0;
  uint64_t search_cost_ = 0;  // in nanoseconds, of one that takes several rounds
  uint64_t end_ = UINT64_MAX;
};

}  // namespace perfly::record
