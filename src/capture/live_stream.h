// A capture as the bytes of a recording in pipe format, so that live tools use the same engine as files do:
//
//   auto capture = std::make_shared<Capture>(options, diagnostics);
//   perfdata::Recording recording(std::make_unique<LiveStream>(capture), "live");
//
// The capture starts only when more than the header is read, so that a mistake in the reader's options runs nothing.
// Reading ends when the target does or `capture->stop()` is called; then `capture->finish()` gives the command's
// status.
#pragma once

#include <memory>
#include <string>

#include "capture/capture.h"
#include "perfdata/block.h"

namespace perfly::capture {

class LiveStream : public perfdata::ByteStream {
 public:
  // A round ends at least this often, even if nothing happened. Given records that tell the `past`, it takes over a
  // capture that is running.
  explicit LiveStream(std::shared_ptr<Capture> capture, int round_milliseconds = 50, std::string past = {})
      : capture_(std::move(capture)), round_milliseconds_(round_milliseconds), past_(std::move(past)) {}

  // If set, it is shown each round, and gives records to add to it.
  std::function<std::string(std::span<const std::string_view>)> extend_round;

  size_t read(std::span<uint8_t> buffer) override;
  // Once the header has been read: starts the capture now, if reading has not done so.
  void start();

  // Whether all that it has taken from the capture has been read, so that another stream could go on from here.
  bool is_between_rounds() const { return state_ >= State::Running && delivered_ == pending_.size(); }
  bool has_ended() const { return state_ == State::Ended; }

 private:
  enum class State { Unstarted, Described, Running, Ended };
  void refill();
  RecordSink keeper();

  std::shared_ptr<Capture> capture_;
  int round_milliseconds_;
  std::string past_;
  State state_ = State::Unstarted;
  std::string pending_;
  size_t delivered_ = 0;
};

}  // namespace perfly::capture
