// Puts records in time order. The recorder copies each CPU's buffer in turn and then writes a round marker:
//
//     cpu0: 1 4 6   cpu1: 2 3 7 | cpu0: 8 11   cpu1: 5 9 | …
//
// A record can be older than some of the round before (5), but not than any of the round before that. So each marker
// releases what is no later than the newest record at the previous marker. The file is a sequence of sorted runs, which
// are merged through a heap; equal times keep their order in the file.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/types.h"
#include "perfdata/block.h"

namespace perfly::session {

class TimeSorter {
 public:
  // Enough to deliver a sample without touching it again.
  struct Entry {
    uint64_t time;
    uint32_t offset;  // in its segment's block
    Pid pid;
    Tid tid;
    uint16_t event;
    uint16_t size;
    uint16_t misc;
    uint16_t type;
  };
  // Consecutive entries of one block.
  struct Segment {
    std::shared_ptr<perfdata::Block> block;
    const uint8_t* base = nullptr;
    std::unique_ptr<Entry[]> entries;
    size_t open_runs = 0;
    uint64_t pinned_in = 0;  // the serial number of the last batch that holds the block
  };

  // The caller fills in all but the time and the offset.
  Entry& add(uint64_t time, const uint8_t* data, const std::shared_ptr<perfdata::Block>& block) {
    if (fill_ == fill_end_ || block.get() != filling_block_) {
      start_segment(block);
    } else if (time < last_time_) {
      close_run();
    }
    last_time_ = time;
    fill_->time = time;
    fill_->offset = data - filling_->base;
    return *fill_++;
  }
  void finish_round();
  void release_all();

  bool has_released() const { return !heap_.empty() && heap_.front().time <= release_limit_; }

  // Calls `deliver(entry, segment)` for released entries, in order, for as long as it returns true.
  template <class Deliver>
  void drain(Deliver deliver) {
    for (bool wants_more = true; wants_more && has_released();) {
      Run& run = heap_.front();
      __builtin_prefetch(run.next + 8);
      wants_more = deliver(*run.next, *run.segment);
      if (++run.next == run.end) {
        drop_first_run();
      } else {
        run.time = run.next->time;
      }
      restore_heap();
    }
  }

 private:
  struct Run {
    uint64_t time;  // of `next`
    uint64_t order;
    const Entry* next;
    const Entry* end;
    Segment* segment;

    bool before(const Run& other) const { return time != other.time ? time < other.time : order < other.order; }
  };

  void start_segment(const std::shared_ptr<perfdata::Block>& block);
  void close_run();
  void drop_first_run();
  void leave(Segment& segment);
  void restore_heap() {
    for (size_t at = 0, child = 1; child < heap_.size(); at = child, child = 2 * child + 1) {
      if (child + 1 < heap_.size() && heap_[child + 1].before(heap_[child])) ++child;
      if (!heap_[child].before(heap_[at])) return;
      std::swap(heap_[at], heap_[child]);
    }
  }

  std::vector<std::unique_ptr<Segment>> segments_;
  std::vector<Segment*> idle_segments_;
  Segment* filling_ = nullptr;
  const perfdata::Block* filling_block_ = nullptr;
  Entry* run_start_ = nullptr;
  Entry* fill_ = nullptr;
  Entry* fill_end_ = nullptr;
  uint64_t last_time_ = 0;

  std::vector<Run> heap_;
  uint64_t runs_made_ = 0;
  uint64_t newest_ = 0;
  uint64_t newest_at_last_round_ = 0;
  uint64_t release_limit_ = 0;
  size_t bytes_since_round_ = 0;
};

}  // namespace perfly::session
