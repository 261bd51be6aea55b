// Looks over the records on their way to the file, so that nothing has to be read back at the end.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "perfdata/event_list.h"
#include "perfdata/sample.h"
#include "perfdata/writer/description.h"
#include "record/binary_collector.h"
#include "record/command_line_collector.h"
#include "record/jit_collector.h"

namespace perfly::record {

class RecordSurvey {
 public:
  // A live reader opens the binaries itself, and gets only the JIT files.
  enum class Reader : uint8_t { Later, Live };

  RecordSurvey(const perfdata::Description& description, CommandLineCache& command_lines, Diagnostics& diagnostics,
               Reader reader = Reader::Later);

  void set_clock(const RecordingClock& clock) { clock_ = clock; }
  BinaryCollector& binaries() { return binaries_; }
  JitCollector& jit_files() { return jit_files_; }
  CommandLineCollector& command_lines() { return command_lines_; }

  // The pieces together are whole records.
  void add(std::span<const std::string_view> pieces);

  uint64_t samples() const { return samples_; }
  // As the readers count it.
  uint64_t lost() const { return std::max(lost_records_, lost_samples_); }
  // The sum of the periods of the event that has this id.
  uint64_t period_of(uint64_t id) const;
  uint64_t exits() const { return exits_; }
  uint64_t throttles() const { return throttles_; }
  // Both are 0 without samples.
  uint64_t first_time() const { return std::min(first_time_, last_time_); }
  uint64_t last_time() const { return last_time_; }

 private:
  // Returns the incomplete record at the end.
  std::string_view add_whole_records(std::string_view bytes);
  void add_record(const perfdata::Record& record);
  void apply_changes();
  void apply_change(const perfdata::Record& record, uint64_t time);
  void add_sample(const perfdata::Record& record);

  bool is_live_;
  RecordingClock clock_;
  BinaryCollector binaries_{clock_};
  JitCollector jit_files_;
  CommandLineCollector command_lines_;
  std::unordered_map<Pid, Pid> parents_;
  std::vector<std::pair<uint64_t, std::string>> changes_;  // this round's records about processes, with their times
  perfdata::EventList events_;
  std::string wrapped_;
  perfdata::Sample sample_;
  std::vector<uint64_t> periods_;  // by event
  uint64_t samples_ = 0;
  uint64_t lost_records_ = 0;
  uint64_t lost_samples_ = 0;
  uint64_t exits_ = 0;
  uint64_t throttles_ = 0;
  uint64_t first_time_ = UINT64_MAX;
  uint64_t last_time_ = 0;
};

}  // namespace perfly::record
