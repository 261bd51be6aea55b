// The sequencer's short way for what most of a file is: samples in a row, from one CPU's buffer and so in order of
// time.
#pragma once

#include "perfdata/event_list.h"
#include "perfdata/record_reader.h"
#include "session/tally.h"
#include "session/time_sorter.h"

namespace perfly::session {

// Moves samples from the reader to the sorter's open run, and counts them. It stops before any record that needs more
// than that, and returns how many it took.
size_t enter_sample_run(perfdata::RecordReader& reader, const perfdata::EventList& events, TimeSorter& sorter,
                        Tally& tally, size_t most = SIZE_MAX);

}  // namespace perfly::session
