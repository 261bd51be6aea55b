// The rows of `sched map` as text and as JSON.
#pragma once

#include "base/text_buffer.h"
#include "sched/cpu_map.h"
#include "sched/number_ranges.h"

namespace perfly::output {

struct MapHighlights {
  sched::NumberRanges cpus;
  sched::NumberRanges pids;  // of threads or of their processes
};

void append_map_row_text(TextBuffer& out, const sched::MapRow& row, const MapHighlights& highlights);
void append_map_row_json(TextBuffer& out, const sched::MapRow& row);

}  // namespace perfly::output
