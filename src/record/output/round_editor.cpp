#include "record/output/round_editor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "capture/events/event_parser.h"
#include "capture/kernel/system_files.h"
#include "perfdata/side_band.h"

namespace perfly::record {

bool RoundEditor::is_needed(const RecorderOptions& options) {
  return options.overwrite || options.switching.is_on() || options.most_bytes != 0 ||
         !options.events_without_recorder.empty();
}

RoundEditor::RoundEditor(const RecorderOptions& options, const capture::Capture& capture, RecordingClock& clock,
                         CommandLineCache& command_lines)
    : is_partial_(options.overwrite || options.switching.is_on()),
      clock_(clock),
      sorter_(capture.description()),
      history_(capture.description().events.front().attr),
      command_lines_(command_lines),
      recorder_(Pid{getpid()}) {
  if (options.overwrite) {
    constexpr uint64_t kUsualSize = 1 << 20;
    const uint64_t pages = options.capture.buffer_pages;
    const uint64_t size = (pages != 0 ? pages * getpagesize() : kUsualSize) * capture::online_cpus().size();
    flight_.emplace(options.most_bytes != 0 ? std::min(size, options.most_bytes) : size);
  }
  if (is_partial_ && options.capture.sampling.off_cpu) waits_.emplace();
  capture::Tracefs tracefs;
  for (const capture::EventSpec& event : capture::parse_events(options.events_without_recorder, tracefs)) {
    // Where only user space may be measured, the name has gained ":u".
    events_without_recorder_.insert({event.name, event.name + ":u"});
  }
}

bool RoundEditor::is_left_out(const TimedRecord& timed) const {
  using perfdata::RecordType;
  const perfdata::Record& record = timed.record;
  if (record.type == RecordType::Sample) {
    // By the process, since the kernel's filter knows only threads, and only by their numbers outside containers.
    return !events_without_recorder_.empty() &&
           load<int32_t>(record.data + timed.event->layout.pid, kHostOrder) == raw(recorder_) &&
           events_without_recorder_.contains(timed.event->name);
  }
  // The closing sums of losses are those of the whole capture. LOST records give each file its own.
  if (record.type == RecordType::LostSamples) return is_partial_ && timed.time == 0;
  return record.type == RecordType::FinishedInit && flight_;
}

std::string RoundEditor::edit(std::span<const std::string_view> pieces, uint64_t room) {
  const std::span<const TimedRecord> records = sorter_.sort(pieces);
  if (records.empty()) return {};
  clock_.observe(records.back().time);
  std::string written;
  for (const TimedRecord& timed : records) {
    if (is_left_out(timed)) continue;
    const bool is_history = is_partial_ && ProcessHistory::takes(timed.record);
    if (is_history) history_.add(timed);
    if (waits_ && (is_history || !flight_)) waits_->add(timed);
    if (flight_) {
      if (!is_history) flight_->add(timed);
      if (timed.record.type == perfdata::RecordType::Comm)
        command_lines_.add_comm(perfdata::parse_comm(timed.record), timed.time);
      while (flight_->is_overfull()) drop_oldest();
    } else {
      has_run_out_of_room_ = has_run_out_of_room_ || written.size() + timed.record.size > room;
      if (!has_run_out_of_room_) written += timed.text();
    }
  }
  command_lines_.read_round();  // into the cache
  settle_history();
  end_of_earlier_rounds_ = std::max(end_of_earlier_rounds_, records.back().time);
  return written;
}

void RoundEditor::drop_oldest() {
  const TimedRecord oldest = flight_->oldest();
  if (waits_) waits_->add(oldest);
  file_start_ = std::max(file_start_, oldest.time);
  flight_->drop_oldest();
}

// The next round may have a sample from before the end of this one, but none from before the end of the one before.
void RoundEditor::settle_history() {
  // A rare event would otherwise keep every process since its last hit in memory.
  constexpr size_t kMostUnsettled = 64 << 20;
  for (; flight_ && !flight_->is_empty(); drop_oldest()) {
    history_.settle(std::min(end_of_earlier_rounds_, flight_->oldest().time));
    if (history_.unsettled_bytes() <= kMostUnsettled) return;
  }
  history_.settle(end_of_earlier_rounds_);
}

std::string RoundEditor::take_held_back() {
  if (!flight_) return {};
  std::string records = past();
  for (; !flight_->is_empty(); drop_oldest()) records += flight_->oldest().text();
  return records;
}

std::string RoundEditor::closing_records(std::string_view next_round, std::string_view end_of_waits) {
  file_start_ = end_of_earlier_rounds_;
  for (const TimedRecord& end : sorter_.sort(std::span(&end_of_waits, 1)))
    file_start_ = std::max(file_start_, end.time);
  std::string records;
  for (const TimedRecord& timed : sorter_.sort(std::span(&next_round, 1))) {
    file_start_ = std::min(file_start_, timed.time);
    // A sample may have been read from one CPU's buffer before its map was read from another's.
    if (ProcessHistory::takes(timed.record)) records += timed.text();
  }
  return records.append(end_of_waits);
}

}  // namespace perfly::record
