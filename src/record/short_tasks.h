// Each new thread or process starts a sampling period of its own, so what it runs after its last sample is never seen.
// At the low default rate of `-g`, that is most of what a shell script's children do.
//
// The rate cannot be raised on the way: the kernel lets a child take over, and end with, the only events that can be
// changed. To prevent that would double the cost of a switch between threads.
#pragma once

#include "base/diagnostics.h"
#include "capture/kernel/open_events.h"
#include "record/record_survey.h"

namespace perfly::record {

class ShortTaskCheck {
 public:
  explicit ShortTaskCheck(std::span<const capture::OpenEvent> events);

  // Once for each finished file.
  void add(const RecordSurvey& survey);
  // If many tasks have ended, and much of what the event counted is in no sample.
  void warn(Diagnostics& diagnostics) const;

 private:
  const capture::OpenEvent* event_ = nullptr;  // the first that follows tasks at that rate
  uint64_t exits_ = 0, samples_ = 0, sampled_period_ = 0;
};

}  // namespace perfly::record
