// Turns a recording's records into batches: sorts them, applies those about threads and maps, and gives each sample
// its thread. It is the serial part of every analysis, so it reads as little of a sample as it can.
#pragma once

#include "perfdata/damaged_records.h"
#include "perfdata/recording.h"
#include "session/batch.h"
#include "session/cgroup_names.h"
#include "session/counter_readings.h"
#include "session/deferred_chains.h"
#include "session/plan.h"
#include "session/tally.h"
#include "session/thread_table.h"
#include "session/time_sorter.h"

namespace perfly::session {

class Sequencer {
 public:
  Sequencer(perfdata::Recording& recording, ObjectFinder& objects, ThreadTable& threads, CgroupNames& cgroups,
            Tally& tally, Plan plan);

  // The files of a directory have no rounds, so nothing is in order until all are read. This reads them side by side,
  // for those who need no payloads. Call it first.
  void read_all_files(unsigned threads);

  // Empties the batch and fills it again. It may stay empty.
  void fill(Batch& batch);
  bool has_finished() const { return finished_; }

 private:
  // Samples with stack copies would otherwise keep much of the file resident.
  static constexpr size_t kMostBatchBytes = 1 << 20;

  struct RecentThread {
    Pid pid;
    Tid tid;
    uint64_t epoch;
    const Thread* thread;
  };

  // What the order of a record of the kernel's, and its thread, follow from.
  struct Stamp {
    const perfdata::Event* event = nullptr;  // null for a sample that cannot be read
    uint64_t time = 0;                       // 0 if it has none
    Pid pid = Pid::None;
    Tid tid = Tid::None;
  };

  Stamp stamp_of(const perfdata::Record& record) const;
  bool only_waits(const perfdata::Record& record, const Stamp& stamp) const;
  static void count(const perfdata::Record& record, const Stamp& stamp, Tally& tally);
  static void enter(const perfdata::Record& record, const Stamp& stamp, const perfdata::RecordReader& from,
                    TimeSorter& sorter);
  bool is_full(const Batch& batch) const {
    return batch.items.size() >= plan_.batch_size || batch_bytes_ >= kMostBatchBytes;
  }
  void read_until_release(Batch& batch);
  void read_ahead(size_t count, Batch& batch);
  void take_record(const perfdata::Record& record, const Stamp& stamp, Batch& batch);
  void take_recorder_record(const perfdata::Record& record, Batch& batch);
  void take_named_code(const perfdata::Record& record, const perfdata::Extension& extension, Batch& batch);
  void skip_record(const perfdata::Record& record, std::string_view reason);
  void hold_current_block(Batch& batch);
  void deliver_released(Batch& batch);
  void deliver_same_thread(TimeSorter::Released& released, const uint8_t* base, Batch& batch);
  void deliver(const perfdata::Record& record, const perfdata::Event& event, uint64_t time, Pid pid, Tid tid,
               Batch& batch);
  void deliver_sampled_by_bpf(Item item, Batch& batch);
  void deliver_side_band(Item item, Pid pid, Tid tid, Batch& batch);
  void apply_side_band(const Item& item, Pid& pid, Tid& tid);
  const Thread* pin_thread(Pid pid, Tid tid, Batch& batch);
  const Thread* find_and_pin_thread(Pid pid, Tid tid, Batch& batch);
  void count_lost_samples(const Item& item);
  void finish();

  perfdata::Recording& recording_;
  perfdata::DamagedRecords damaged_;
  perfdata::RecordReader& reader_;
  const perfdata::EventList& events_;
  ObjectFinder& objects_;
  ThreadTable& threads_;
  CgroupNames& cgroups_;
  Tally& tally_;
  Plan plan_;
  std::optional<DeferredChains> deferred_chains_;
  std::optional<CounterReadings> counter_readings_;
  const perfdata::Event* sampled_by_bpf_ = nullptr;  // the event of perf's own --off-cpu, from 6.16 on
  TimeSorter sorter_;
  bool sorts_;
  bool trusts_rounds_;
  bool input_ended_ = false;
  bool finished_ = false;
  uint64_t serial_ = 0;
  size_t batch_bytes_ = 0;
  uint64_t epoch_ = 0;  // rises with each batch, and with each record that may change a thread
  std::array<RecentThread, 1024> recent_threads_{};
};

}  // namespace perfly::session
