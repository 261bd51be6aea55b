// A wait lasts until the recording ends, and a recorder that is killed cannot say when that was. So with --off-cpu it
// says ten times a second how far it has come, even while every thread sleeps.
//
// A time mark is a LOST_SAMPLES record of no samples. With a threshold, the marks belong to off-cpu-short, and also say
// that every wait older than that event's config1, in nanoseconds, has been told. A file's closing mark belongs to the
// first event (see capture/sampling/losses.h).
#pragma once

#include "perfdata/writer/description.h"
#include "record/unwinding/captured_record.h"

namespace perfly::record {

class TimeMarks {
 public:
  explicit TimeMarks(const perfdata::Description& description);

  // Call these before and after the ring buffers are read. The second gives the time up to which they have been.
  void begin_round();
  uint64_t end_round(const Round& round);
  void mark_if_due(Round& round);

 private:
  perfdata::DescribedEvent event_;
  // No call reads the events' clock, so the time is counted on from the last that is known.
  uint64_t known_time_ = 0;
  uint64_t known_at_ = 0;  // by CLOCK_MONOTONIC
  uint64_t read_until_ = 0;
  uint64_t marked_ = 0;
};

}  // namespace perfly::record
