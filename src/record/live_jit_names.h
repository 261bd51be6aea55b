// Gives a live tool the JIT names that a recording would carry, round by round, so that it never reads a file twice.
#pragma once

#include "record/record_survey.h"

namespace perfly::record {

class LiveJitNames {
 public:
  LiveJitNames(const perfdata::Description& description, Diagnostics& diagnostics)
      : survey_(description, no_command_lines_, diagnostics, RecordSurvey::Reader::Live) {}

  // The records to add to a round.
  std::string read_round(std::span<const std::string_view> pieces) {
    const uint64_t end_of_last_round = survey_.last_time();
    survey_.add(pieces);
    return survey_.jit_files().read_live_round(end_of_last_round);
  }
  // Of the names that are no longer needed.
  uint64_t bytes_of_ended_processes() { return survey_.jit_files().bytes_of_ended_processes(); }

 private:
  CommandLineCache no_command_lines_;
  RecordSurvey survey_;
};

}  // namespace perfly::record
