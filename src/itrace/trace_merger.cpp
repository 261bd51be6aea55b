#include "itrace/trace_merger.h"

#include <algorithm>

namespace perfly::itrace {

void TraceMerger::begin(Upstream upstream) {
  upstream_ = std::move(upstream);
  sink_ = std::make_unique<SampleSink>(upstream_.batch_size, upstream_.side_band, recording_.header().events.size());
  decoder_->begin(std::move(data_), *this, upstream_.jobs);
}

void TraceMerger::read_batch() {
  session::Batch& batch = waiting_.emplace_back();
  has_read_all_ = upstream_.fill(batch);
  for (const session::Item& item : batch.items) {
    latest_time_ = std::max(latest_time_, item.time);
    decoder_->foresee(item, ahead_.apply(item));
  }
}

void TraceMerger::read_past(uint64_t time) {
  read_until([&] { return latest_time_ > time; });
}

void TraceMerger::read_until(const std::function<bool()>& is_enough) {
  while (!has_read_all_ && !is_enough()) read_batch();
}

const session::Item* TraceMerger::next_record() {
  while (waiting_.empty() || passed_ == waiting_.front().items.size()) {
    if (!waiting_.empty()) {
      waiting_.pop_front();
      passed_ = 0;
      holds_blocks_ = false;
    } else if (has_read_all_) {
      return nullptr;
    } else {
      read_batch();
    }
  }
  return &waiting_.front().items[passed_];
}

void TraceMerger::pass_on(session::Item item) {
  session::Batch& batch = sink_->batch();
  if (!std::exchange(holds_blocks_, true)) {
    batch.blocks.insert(batch.blocks.end(), waiting_.front().blocks.begin(), waiting_.front().blocks.end());
  }
  now_.apply(item);
  if (decoder_->replace(item, *sink_) || (!item.is_sample() && !upstream_.side_band)) return;
  if (item.thread != nullptr) sink_->pin(item.thread->shared_from_this());
  if (item.made != nullptr)
    item.made = &batch.made.emplace_back(std::move(*const_cast<session::MadeSample*>(item.made)));
  batch.items.push_back(item);
}

void TraceMerger::finish() {
  has_finished_ = true;
  session::Tally& tally = *upstream_.tally;
  for (size_t event = 0; event < sink_->counts().size(); ++event) {
    const uint64_t count = sink_->counts()[event];
    tally.events[event].samples += count;
    if (count > 0) tally.records[perfdata::RecordType::Sample] += count;
  }
}

void TraceMerger::fill(session::Batch& batch) {
  sink_->begin(batch);
  batch.serial = ++serial_;
  holds_blocks_ = false;
  while (!has_finished_ && !sink_->is_full()) {
    const session::Item* next = next_record();
    if (!decoder_->decode_before(next, *sink_)) return;
    if (next == nullptr) return finish();
    pass_on(*next);
    ++passed_;
  }
}

}  // namespace perfly::itrace
