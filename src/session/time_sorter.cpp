#include "session/time_sorter.h"

#include <algorithm>

namespace perfly::session {
namespace {

constexpr size_t kSegmentEntries = 4096;
// Beyond this much in one round, blocks leave memory until their turn comes.
constexpr size_t kResidentBytesPerRound = 64 << 20;

}  // namespace

[[gnu::noinline]] void TimeSorter::start_segment(const std::shared_ptr<perfdata::Block>& block) {
  if (filling_ != nullptr) {
    close_run();
    if (filling_->block != block) {
      bytes_since_round_ += filling_->block->bytes().size();
      if (bytes_since_round_ > kResidentBytesPerRound) filling_->block->evict();
    }
    leave(*filling_);
  }
  if (idle_segments_.empty()) {
    idle_segments_.push_back(segments_.emplace_back(std::make_unique<Segment>()).get());
    idle_segments_.back()->entries = std::make_unique_for_overwrite<Entry[]>(kSegmentEntries);
  }
  filling_ = idle_segments_.back();
  idle_segments_.pop_back();
  filling_->block = block;
  filling_->base = block->bytes().data();
  filling_->open_runs = 1;  // for as long as it is being filled
  filling_->pinned_in = 0;
  filling_block_ = block.get();
  run_start_ = fill_ = filling_->entries.get();
  fill_end_ = fill_ + kSegmentEntries;
}

void TimeSorter::close_run() {
  if (run_start_ == fill_) return;
  newest_ = std::max(newest_, last_time_);
  ++filling_->open_runs;
  heap_.push_back({run_start_->time, runs_made_++, run_start_, fill_, filling_});
  std::ranges::push_heap(heap_, [](const Run& a, const Run& b) { return b.before(a); });
  run_start_ = fill_;
}

void TimeSorter::leave(Segment& segment) {
  if (--segment.open_runs > 0) return;
  segment.block = nullptr;
  idle_segments_.push_back(&segment);
}

void TimeSorter::drop_first_run() {
  leave(*heap_.front().segment);
  heap_.front() = heap_.back();
  heap_.pop_back();
}

void TimeSorter::finish_round() {
  close_run();
  release_limit_ = newest_at_last_round_;
  newest_at_last_round_ = newest_;
  bytes_since_round_ = 0;
}

void TimeSorter::release_all() {
  close_run();
  release_limit_ = UINT64_MAX;
}

}  // namespace perfly::session
