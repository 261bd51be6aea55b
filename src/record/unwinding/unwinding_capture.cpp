#include "record/unwinding/unwinding_capture.h"

#include <fmt/core.h>

#include <algorithm>

#include "capture/kernel/realtime.h"
#include "perfdata/event_name.h"
#include "record/unwinding/blocked_threads.h"

namespace perfly::record {
namespace {

// A process that lives for twice as long is still there when its binaries are sought and its runtime is read.
constexpr std::chrono::milliseconds kReadingRound(10);
constexpr size_t kMostUndrained = 1 << 20;

}  // namespace

UnwindingCapture::UnwindingCapture(const capture::CaptureOptions& options, std::vector<capture::EventSpec> events,
                                   StackProbe* probe, RuntimeSet& runtimes, RecorderNeeds needs)
    : Capture(options, std::move(events), runtimes.diagnostics()),
      runtimes_(runtimes),
      description_(describe_unwound(Capture::description(), Capture::events())),
      finds_blocked_threads_(!options.target.follows_command() && !options.control.is_delayed()),
      calls_(options.sampling.calls ? std::make_unique<CallReader>(Capture::events(), options, command_pid(), *probe)
                                    : nullptr),
      rings_(Capture::events(), buffers(), probe, calls_.get()),
      waits_(WaitWriter::make(description_, options.sampling, probe, rings_.probe_event())),
      writer_(description_, Capture::events(), runtimes) {
  if (needs.command_lines != nullptr) command_lines_.emplace(*needs.command_lines);
  if (needs.time_marks) time_marks_.emplace(description_);
}

void UnwindingCapture::start(const capture::RecordSink& sink) {
  std::optional<BlockedThreads> blocked;
  Round of_blocked;
  const auto is_off_cpu = [](const capture::OpenEvent& event) { return event.spec.name == perfdata::kOffCpuEventName; };
  const size_t off_cpu = std::ranges::find_if(events(), is_off_cpu) - events().begin();
  const auto before_enabling = [&] {
    if (finds_blocked_threads_)
      blocked.emplace(events()[off_cpu], description_.events[off_cpu], writer_.processes(), waits_.get());
    if (waits_) waits_->start();
  };
  if (off_cpu < events().size())
    set_start_hooks({before_enabling, [&] { of_blocked = blocked ? blocked->take_samples() : Round(); }});
  if (calls_) set_start_hooks({{}, [this] { calls_->set_enabled(true); }});
  Capture::start([&](std::span<const std::string_view> pieces) {
    for (const std::string_view records : pieces) writer_.write(rings_.adopt(records), written_);
    drain(sink);
  });
  reader_ = std::thread([this] { read_until_over(); });
  if (realtime_priority() != 0) capture::set_realtime_priority(0);
  writer_.write(of_blocked, written_);
}

// Does what cannot wait for the unwinder.
Round UnwindingCapture::prepare(Round round) {
  if (command_lines_) {
    for (const CapturedRecord& captured : round) {
      if (captured.bytes.empty()) continue;
      const auto record = perfdata::Record::at(as_bytes(captured.bytes).data(), kHostOrder);
      if (record.type == perfdata::RecordType::Comm)
        command_lines_->add_comm(perfdata::parse_comm(record), captured.time);
    }
    command_lines_->read_round();  // into the cache
  }
  return waits_ ? waits_->rewrite(std::move(round)) : std::move(round);
}

void UnwindingCapture::read_round() {
  if (waits_) waits_->begin_round();
  if (time_marks_) time_marks_->begin_round();
  Round round = rings_.read_round();
  const uint64_t time = time_marks_ ? time_marks_->end_round(round) : 0;
  round = prepare(std::move(round));
  const bool has_told = !waits_ || waits_->tell_of_old_waits(time, round);
  if (time_marks_ && has_told) time_marks_->mark_if_due(round);
  backlog_.push(std::move(round));
}

void UnwindingCapture::read_until_over() {
  std::exception_ptr failure;
  try {
    if (realtime_priority() != 0) capture::set_realtime_priority(realtime_priority());
    // Neither wait is long, since the end of the measurement is noticed only by the first.
    while (Capture::wait(kReadingRound.count())) {
      if (!backlog_.wait_for_room(kReadingRound)) continue;
      const bool marks = wants_mark_.exchange(false);
      read_round();
      if (!marks) continue;
      if (waits_) backlog_.push(waits_->release_all());
      backlog_.push(Round(1));
    }
    if (calls_) {
      push(rings_.read_round());
      calls_->copy_stacks_of_open_calls();
    }
    disable();
    if (calls_) calls_->set_enabled(false);
    if (waits_) waits_->stop();
    push(rings_.read_rest());
    if (waits_) {
      backlog_.push(waits_->release_last());
      push(rings_.read_rest());
    }
    push(rings_.adopt(closing_records()));
  } catch (...) {
    failure = std::current_exception();
  }
  backlog_.close(failure);
}

bool UnwindingCapture::wait(int milliseconds) {
  using Clock = Backlog::Clock;
  const Clock::time_point deadline =
      Clock::now() + std::chrono::milliseconds(milliseconds < 0 ? INT32_MAX : milliseconds);
  while (const std::optional<Round> round = backlog_.take(deadline)) {
    if (round->front().bytes.empty()) {
      awaits_mark_ = false;
      break;
    }
    writer_.write(*round, written_);
    if (written_.size() >= kMostUndrained || Clock::now() >= deadline) break;
  }
  return !backlog_.is_exhausted();
}

void UnwindingCapture::drain(const capture::RecordSink& sink) {
  const std::string_view pieces[] = {written_};
  sink(std::span(pieces, written_.empty() ? 0 : 1));
  written_.clear();
}

void UnwindingCapture::catch_up(const capture::RecordSink& sink) {
  wants_mark_ = awaits_mark_ = true;
  while (awaits_mark_ && wait(-1)) drain(sink);
  drain(sink);
}

void UnwindingCapture::drain_last(const capture::RecordSink& sink) {
  stop();
  while (reader_.joinable() && wait(-1)) drain(sink);
  drain(sink);
  if (writer_.abridged() == 0) return;
  runtimes_.diagnostics().note(
      fmt::format("{} stacks were cut short, because perfly could not keep up; sample less often with -F or -c",
                  writer_.abridged()));
}

void UnwindingCapture::abandon_reading() {
  if (!reader_.joinable()) return;
  stop();
  reader_.join();
}

capture::ExitStatus UnwindingCapture::finish() {
  abandon_reading();
  return Capture::finish();
}

}  // namespace perfly::record
