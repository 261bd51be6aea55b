#include "capture/live_stream.h"

namespace perfly::capture {

size_t LiveStream::read(std::span<uint8_t> buffer) {
  if (delivered_ == pending_.size()) refill();
  const size_t count = pending_.copy(reinterpret_cast<char*>(buffer.data()), buffer.size(), delivered_);
  delivered_ += count;
  return count;
}

RecordSink LiveStream::keeper() {
  return [this](std::span<const std::string_view> pieces) {
    for (const std::string_view piece : pieces) pending_ += piece;
    if (extend_round) pending_ += extend_round(pieces);
    pending_ += perfdata::finished_round_record();
  };
}

void LiveStream::start() {
  if (state_ != State::Described) return;
  state_ = State::Running;
  const std::string_view past[] = {past_};
  past_.empty() ? capture_->start(keeper()) : keeper()(past);
}

void LiveStream::refill() {
  pending_.clear();
  delivered_ = 0;
  if (state_ == State::Unstarted) {
    state_ = State::Described;
    pending_ = perfdata::encode_pipe_header(capture_->description());
    pending_ += perfdata::finished_round_record();
  } else if (state_ == State::Described) {
    start();
  } else if (state_ == State::Running && capture_->wait(round_milliseconds_)) {
    capture_->drain(keeper());
  } else if (state_ == State::Running) {
    state_ = State::Ended;
    capture_->drain_last(keeper());
  }
}

}  // namespace perfly::capture
