// Reads the counts that `perf stat record` stored.
#pragma once

#include "capture/stat/count_table.h"
#include "perfdata/recording.h"

namespace perfly::capture {

struct StoredCounts {
  std::vector<Snapshot> intervals;  // each from the start
  std::optional<Snapshot> totals;
  CountTableOptions options;  // as recorded
};

// Throws if the recording has no counts.
StoredCounts read_stored_counts(perfdata::Recording& recording);

}  // namespace perfly::capture
