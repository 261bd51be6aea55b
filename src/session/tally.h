// Counts of what a recording holds, complete once it has been read to the end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "perfdata/record.h"

namespace perfly::session {

struct Tally {
  struct PerEvent {
    uint64_t samples = 0;  // SAMPLE records
    uint64_t lost_records = 0;
    uint64_t lost_samples = 0;
    uint64_t throttles = 0;
  };

  std::map<perfdata::RecordType, uint64_t> records;  // how many of each type
  std::vector<PerEvent> events;                      // by Event::index
  uint64_t lost_records = 0;                         // as LOST records tell
  uint64_t lost_samples = 0;                         // as LOST_SAMPLES records tell
  uint64_t guest_samples = 0;                        // which are left out

  // perf ends a recording by telling its LOST counts again as LOST_SAMPLES, so the two are not added.
  uint64_t lost() const { return std::max(lost_records, lost_samples); }
  uint64_t count(perfdata::RecordType type) const {
    const auto found = records.find(type);
    return found == records.end() ? 0 : found->second;
  }
};

}  // namespace perfly::session
