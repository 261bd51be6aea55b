// One file of a recording, with the names and the binaries that its own samples need.
#pragma once

#include "perfdata/writer/writer.h"
#include "record/extension_writer.h"
#include "record/record_survey.h"
#include "record/recorder.h"

namespace perfly::record {

class RecordingFile {
 public:
  RecordingFile(const RecorderOptions& options, const perfdata::Description& description,
                CommandLineCache& command_lines, Diagnostics& diagnostics);

  // The pieces together are whole records.
  void write_round(std::span<const std::string_view> pieces);
  void write_round(std::string_view records);
  // For records that were read long before they are written.
  void set_clock(const RecordingClock& clock) { survey_.set_clock(clock); }
  void finish();
  // After `finish`, since it may take long enough to be interrupted.
  void cache_binaries();

  const RecordSurvey& survey() const { return survey_; }
  uint64_t size() const { return writer_.bytes_written(); }

 private:
  const RecorderOptions& options_;
  Diagnostics& diagnostics_;
  perfdata::Writer writer_;
  ExtensionWriter extensions_{writer_};
  RecordSurvey survey_;
};

}  // namespace perfly::record
