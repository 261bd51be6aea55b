// A capture whose stacks are unwound as it runs, so that its records have ordinary call chains and no stack copies.
//
//     ring buffers --> RingReader --> Backlog --> ChainWriter --> the sink
//                      on its own thread          on the caller's, within `wait`
//
// The first stack through a large binary may wait for the disk, and a sink may be a slow pipe. Neither keeps the ring
// buffers from being emptied.
#pragma once

#include <thread>

#include "capture/capture.h"
#include "record/calls/call_reader.h"
#include "record/command_line_collector.h"
#include "record/recorder_needs.h"
#include "record/unwinding/backlog.h"
#include "record/unwinding/chain_writer.h"
#include "record/unwinding/ring_reader.h"
#include "record/waits/time_marks.h"
#include "record/waits/wait_writer.h"

namespace perfly::record {

class UnwindingCapture final : public capture::Capture {
 public:
  // `events` have been through plan_stack_copies, with the same `probe`.
  UnwindingCapture(const capture::CaptureOptions& options, std::vector<capture::EventSpec> events, StackProbe* probe,
                   RuntimeSet& runtimes, RecorderNeeds needs);
  ~UnwindingCapture() override { abandon_reading(); }

  const perfdata::Description& description() const override { return description_; }
  void start(const capture::RecordSink& sink) override;
  bool wait(int milliseconds) override;
  void drain(const capture::RecordSink& sink) override;
  void catch_up(const capture::RecordSink& sink) override;
  void drain_last(const capture::RecordSink& sink) override;
  capture::ExitStatus finish() override;
  std::string repeat_names() const override { return runtimes_.repeat_names(); }

 private:
  void read_until_over();
  void read_round();
  Round prepare(Round round);
  void push(Round round) { backlog_.push(prepare(std::move(round))); }
  void abandon_reading();

  RuntimeSet& runtimes_;
  perfdata::Description description_;
  bool finds_blocked_threads_;
  std::unique_ptr<CallReader> calls_;  // may be null
  RingReader rings_;
  std::unique_ptr<WaitWriter> waits_;  // may be null
  std::optional<TimeMarks> time_marks_;
  std::optional<CommandLineCollector> command_lines_;
  Backlog backlog_;
  ChainWriter writer_;
  std::string written_;
  // `catch_up` asks the reader for a mark, which is a record without bytes, and unwinds until that comes.
  std::atomic<bool> wants_mark_ = false;
  bool awaits_mark_ = false;
  std::thread reader_;
};

}  // namespace perfly::record
