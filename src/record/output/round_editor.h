// Stands between a capture and its file where not every record goes straight to one file: for --overwrite,
// --switch-output, --max-size and --exclude-perf.
#pragma once

#include <optional>
#include <set>

#include "record/command_line_collector.h"
#include "record/output/flight_buffer.h"
#include "record/output/open_waits.h"
#include "record/output/process_history.h"
#include "record/recorder.h"
#include "record/recording_clock.h"

namespace perfly::record {

class RoundEditor {
 public:
  static bool is_needed(const RecorderOptions& options);
  RoundEditor(const RecorderOptions& options, const capture::Capture& capture, RecordingClock& clock,
              CommandLineCache& command_lines);

  // What to write now: the earliest records of the round, as far as they fit into `room`.
  std::string edit(std::span<const std::string_view> pieces, uint64_t room);
  bool has_run_out_of_room() const { return has_run_out_of_room_; }

  // What a file that ends now still lacks: all its records with --overwrite, and else none.
  std::string take_held_back();
  // What a file ends with if another follows. `next_round` is yet to be edited.
  std::string closing_records(std::string_view next_round, std::string_view end_of_waits);
  // What that other begins with.
  std::string opening_records() const { return flight_ ? "" : past(); }

 private:
  bool is_left_out(const TimedRecord& timed) const;
  void drop_oldest();
  void settle_history();
  std::string past() const { return history_.replay() + (waits_ ? waits_->reopen(file_start_) : ""); }

  bool is_partial_;  // a file has only some of the capture's time
  RecordingClock& clock_;
  RoundSorter sorter_;
  ProcessHistory history_;
  std::optional<FlightBuffer> flight_;
  CommandLineCollector command_lines_;  // for the records that `flight_` holds back
  std::optional<OpenWaits> waits_;
  uint64_t file_start_ = 0;  // by the clock of the records
  std::set<std::string> events_without_recorder_;
  Pid recorder_;
  uint64_t end_of_earlier_rounds_ = 0;
  bool has_run_out_of_room_ = false;
};

}  // namespace perfly::record
