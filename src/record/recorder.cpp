#include "record/recorder.h"

#include <fmt/core.h>
#include <unistd.h>

#include "capture/process/process_choice.h"
#include "capture/sampling/losses.h"
#include "perfdata/target_maps.h"
#include "record/output/file_series.h"
#include "record/output/round_editor.h"
#include "record/output/switch_trigger.h"
#include "record/short_tasks.h"

namespace perfly::record {
namespace {

// The most that a killed recording lacks, and how soon a new process's binaries are sought.
constexpr int kRoundMilliseconds = 50;
// Where a reader waits for each sample, or the moment of a switch matters.
constexpr int kPromptRoundMilliseconds = 5;

// They tell a reader that the recording lacks what other CPUs or threads did.
std::string records_of_narrow_target(const capture::Target& target) {
  perfdata::Encoder out;
  std::vector<perfdata::MappedThread> threads;
  threads.reserve(target.tids.size());
  for (const Tid tid : target.tids) threads.push_back({tid, capture::thread_name(tid)});
  if (!threads.empty()) encode_thread_map(threads, out);
  if (!target.cpus.empty()) perfdata::encode_cpu_map(capture::cpus_of(target), out);
  return out.take();
}

class Recorder {
 public:
  Recorder(const RecorderOptions& options, Diagnostics& diagnostics)
      : options_(options), diagnostics_(diagnostics), trigger_(options.switching) {
    if (options.switching.is_on() || options.timestamp_filename) series_.emplace(options);
    const capture::CaptureOptions settled = capture_options();
    capture_ =
        open_capture(settled, diagnostics,
                     {.command_lines = &command_lines_, .time_marks = settled.sampling.off_cpu && !options.overwrite});
    if (RoundEditor::is_needed(options)) editor_.emplace(options, *capture_, clock_, command_lines_);
    trigger_.arm(settled.target, capture_->command_pid(), diagnostics);
    if (options.on_open) options.on_open(*capture_);
    short_tasks_.emplace(capture_->events());
    target_records_ = records_of_narrow_target(settled.target);
    begin_file();
  }

  RecorderResult run() {
    const bool is_prompt = options_.capture.sampling.wakes_at_once || (options_.overwrite && series_);
    capture_->start(sink_);
    opening_size_ = file_->size();
    while (!failure_ && !is_full() && capture_->wait(is_prompt ? kPromptRoundMilliseconds : kRoundMilliseconds)) {
      capture_->drain(sink_);
      if (options_.switching.is_on()) unless_failed([this] { switch_if_due(); });
    }
    capture_->drain_last(sink_);
    if (is_full()) diagnostics_.note("recording ended at the size that --max-size allows");
    unless_failed([this] { finish_last_file(); });
    warn_of_losses();
    short_tasks_->warn(diagnostics_);
    // A failed write is no reason to ask the command to end. The capture's destructor waits for it.
    const capture::ExitStatus status = failure_ ? capture::ExitStatus{} : capture_->finish();
    return {status, samples_, file_ ? file_->size() : 0, !failure_};
  }

 private:
  capture::CaptureOptions capture_options() {
    capture::CaptureOptions capture = options_.capture;
    capture.target = capture::find_processes(capture.target, diagnostics_);
    if (options_.switching.on_signal) capture.supervision.on_sigusr2 = [this] { trigger_.request(); };
    capture.control.on_snapshot = [this] { trigger_.request(); };
    // That size is for the flight buffer. Small ring buffers would only lose samples.
    constexpr size_t kSmallRing = 8 << 20;
    if (options_.overwrite && capture.buffer_pages * getpagesize() <= kSmallRing) capture.buffer_pages = 0;
    return capture;
  }

  template <class Write>
  void unless_failed(Write write) {
    try {
      if (!failure_) write();
    } catch (const Error& error) {
      failure_ = error.kind();
      if (options_.on_write_error) options_.on_write_error(error);
    }
  }

  bool is_full() const {
    return options_.most_bytes != 0 && !options_.overwrite && file_ &&
           (editor_->has_run_out_of_room() || file_->size() >= options_.most_bytes);
  }

  void store(std::span<const std::string_view> pieces) {
    if (pieces.empty() || is_full()) return;
    // What a round will take when it is compressed is not known.
    const bool has_limit = options_.most_bytes != 0 && options_.compression_level == 0;
    unless_failed([&] {
      if (!editor_) return file_->write_round(pieces);
      file_->write_round(editor_->edit(pieces, has_limit ? options_.most_bytes - file_->size() : UINT64_MAX));
    });
  }

  void begin_file() {
    file_ = std::make_unique<RecordingFile>(options_, capture_->description(), command_lines_, diagnostics_);
    file_->set_clock(clock_);
    file_->write_round(target_records_);
  }

  void switch_if_due() {
    series_->check();
    if (!trigger_.fires(file_->size() - opening_size_)) return;
    const std::string end_of_waits = capture::end_of_waits_record(capture_->events());
    capture_->catch_up(sink_);
    if (failure_ || is_full()) return;
    std::string next_round;
    capture_->drain([&next_round](std::span<const std::string_view> pieces) {
      for (const std::string_view piece : pieces) next_round += piece;
    });
    write_held_back();
    file_->write_round(editor_->closing_records(next_round, end_of_waits));
    add_to_totals();
    series_->retire(std::move(file_));

    begin_file();
    file_->write_round(editor_->opening_records());
    opening_size_ = file_->size();
    const std::string_view pieces[] = {next_round};
    store(pieces);
  }

  void write_held_back() {
    file_->set_clock(clock_);
    file_->write_round(editor_->take_held_back());
  }

  void finish_last_file() {
    if (editor_) write_held_back();
    add_to_totals();
    if (series_) return series_->retire_last(*file_);
    file_->finish();
    file_->cache_binaries();
  }

  void add_to_totals() {
    samples_ += file_->survey().samples();
    lost_ += file_->survey().lost();
    short_tasks_->add(file_->survey());
    throttles_ += file_->survey().throttles();
  }

  void warn_of_losses() const {
    const size_t kilobytes = capture_->buffer_pages() * getpagesize() >> 10;
    if (lost_ != 0 && !capture_->buffers_have_filled()) {
      diagnostics_.note(fmt::format("the kernel dropped {} samples although the ring buffers had room", lost_));
    } else if (lost_ != 0) {
      diagnostics_.warn(fmt::format(
          "lost {} samples ({:.2f}%) because the ring buffers of {} KiB filled up; enlarge them with -m {}M, or sample "
          "less often with -F or -c",
          lost_, 100.0 * lost_ / (lost_ + samples_), kilobytes, std::max<size_t>(kilobytes * 4 >> 10, 2)));
    }
    if (throttles_ != 0) {
      diagnostics_.note(
          fmt::format("the kernel throttled sampling {} times; sample less often with -F or -c", throttles_));
    }
  }

  const RecorderOptions& options_;
  Diagnostics& diagnostics_;
  // These two come before the capture, whose threads call them.
  SwitchTrigger trigger_;
  CommandLineCache command_lines_;
  std::shared_ptr<capture::Capture> capture_;
  const capture::RecordSink sink_ = [this](std::span<const std::string_view> pieces) { store(pieces); };
  RecordingClock clock_;
  std::string target_records_;
  std::optional<RoundEditor> editor_;
  std::optional<FileSeries> series_;
  std::optional<ShortTaskCheck> short_tasks_;
  std::unique_ptr<RecordingFile> file_;  // null only after a failure
  uint64_t opening_size_ = 0;            // of the file, before its first sample
  uint64_t samples_ = 0;
  uint64_t lost_ = 0;
  uint64_t throttles_ = 0;
  std::optional<ErrorKind> failure_;
};

}  // namespace

RecorderResult record(const RecorderOptions& options, Diagnostics& diagnostics) {
  return Recorder(options, diagnostics).run();
}

}  // namespace perfly::record
