// Puts records in time order. The recorder copies each CPU's buffer in turn and then writes a round marker:
//
//     cpu0: 1 4 6   cpu1: 2 3 7 | cpu0: 8 11   cpu1: 5 9 | …
//
// A record can be older than some of the round before (5), but not than any of the round before that. So each marker
// releases what is no later than the newest record at the previous marker. The file is a sequence of sorted runs, which
// are merged through a heap; equal times keep their order in the file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <queue>
#include <span>
#include <vector>

#include "base/prefetch.h"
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

  // Unless `keeps_all_order`, entries may pass each other, but not a barrier.
  // It may be one of `sorters` that share the memory for a round.
  explicit TimeSorter(bool keeps_all_order, size_t sorters = 1)
      : keeps_all_order_(keeps_all_order), sorters_(sorters) {}

  // The caller fills in all but the time and the offset.
  Entry& add(uint64_t time, const uint8_t* data, const std::shared_ptr<perfdata::Block>& block) {
    if (fill_ == fill_end_ || block.get() != filling_block_) {
      start_segment(block);
    } else if (time < last_time_) {
      close_run();
    }
    last_time_ = time;
    prefetch_to_write(fill_ + 16);
    fill_->time = time;
    fill_->offset = data - filling_->base;
    return *fill_++;
  }
  // For adding many at once: the entries that can go on with the open run, and that would not be released yet.
  struct Room {
    std::span<Entry> entries;
    const uint8_t* base;
    uint64_t earliest;
  };
  Room room_for(const perfdata::Block* block) const {
    if (block != filling_block_) return {};
    return {{fill_, fill_end_}, filling_->base, std::max(last_time_, release_limit_ + 1)};
  }
  // Takes the first of those, of which there must be some.
  void add_filled(size_t count) {
    fill_ += count;
    last_time_ = fill_[-1].time;
  }
  // Makes a barrier of the entry that was added last.
  void add_barrier() {
    if (!keeps_all_order_) barriers_.push(last_time_);
  }
  // Takes all of another, which has released nothing, as if it had been added here.
  void append(TimeSorter other);
  void finish_round();
  void release_all();

  bool keeps_all_order() const { return keeps_all_order_; }
  bool releases(uint64_t time) const { return time <= release_limit_; }
  bool has_released() const { return !heap_times_.empty() && heap_times_.front() <= release_limit_; }

  // The rest of a run. Its first entry is the next in order, and so are those after it that are earlier than `limit`.
  struct Released {
    const Entry* next;
    const Entry* end;
    uint64_t limit;

    bool has_next() const { return next != end && next->time < limit; }
  };
  // Calls `deliver(released, segment)`, which must move `next` on, for as long as it returns true.
  template <class Deliver>
  void drain(Deliver deliver) {
    for (bool wants_more = true; wants_more && has_released();) {
      const uint32_t number = heap_runs_.front();
      Run& run = runs_[number];
      Released released{run.next, run.end, limit_of_first_run()};
      do {
        wants_more = deliver(released, *run.segment);
      } while (wants_more && released.has_next());
      run.next = released.next;
      if (run.next == run.end) {
        drop_first_run();
      } else {
        replace_first(run.next->time, number);
      }
    }
  }

 private:
  struct Run {
    const Entry* next;
    const Entry* end;
    Segment* segment;
    uint64_t order;
  };

  // The first run's entries before this time can follow its first at once.
  uint64_t limit_of_first_run() {
    uint64_t limit = release_limit_;
    if (keeps_all_order_) {
      if (heap_times_.size() > 1) limit = std::min(limit, heap_times_[1]);
      return heap_times_.size() > 2 ? std::min(limit, heap_times_[2]) : limit;
    }
    while (!barriers_.empty() && barriers_.top() < heap_times_.front()) barriers_.pop();
    return barriers_.empty() ? limit : std::min(limit, barriers_.top());
  }
  void start_segment(const std::shared_ptr<perfdata::Block>& block);
  void close_run();
  void add_run(Run run);
  void drop_first_run();
  void leave(Segment& segment);
  bool precedes(size_t place, uint64_t time, uint32_t run) const {
    if (heap_times_[place] == time) [[unlikely]]
      return runs_[heap_runs_[place]].order < runs_[run].order;
    return heap_times_[place] < time;
  }
  void put(size_t place, uint64_t time, uint32_t run) {
    heap_times_[place] = time;
    heap_runs_[place] = run;
  }
  void replace_first(uint64_t time, uint32_t run) {
    const size_t size = heap_times_.size();
    size_t at = 0;
    for (size_t child = 1; child < size; at = child, child = 2 * child + 1) {
      if (child + 1 < size) child += precedes(child + 1, heap_times_[child], heap_runs_[child]) ? 1 : 0;
      if (!precedes(child, time, run)) break;
      put(at, heap_times_[child], heap_runs_[child]);
    }
    put(at, time, run);
  }

  bool keeps_all_order_;
  size_t sorters_;
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> barriers_;  // their times
  std::vector<std::unique_ptr<Segment>> segments_;
  std::vector<Segment*> idle_segments_;
  Segment* filling_ = nullptr;
  const perfdata::Block* filling_block_ = nullptr;
  Entry* run_start_ = nullptr;
  Entry* fill_ = nullptr;
  Entry* fill_end_ = nullptr;
  uint64_t last_time_ = 0;

  std::vector<Run> runs_;
  std::vector<uint32_t> idle_runs_;
  // One heap, by the time of each run's next entry. As an array of structs, it is read in wider pieces than it is
  // written, which stalls the processor until every earlier store is done.
  std::vector<uint64_t> heap_times_;
  std::vector<uint32_t> heap_runs_;
  uint64_t runs_made_ = 0;
  uint64_t newest_ = 0;
  uint64_t newest_at_last_round_ = 0;
  uint64_t release_limit_ = 0;
  size_t bytes_since_round_ = 0;
};

}  // namespace perfly::session
