// Counts events on a target, once.
#pragma once

#include <functional>

#include "base/diagnostics.h"
#include "capture/process/supervisor.h"
#include "capture/stat/readings.h"

namespace perfly::capture {

struct CountOptions {
  std::vector<EventRequest> events;  // none for the usual set
  unsigned detail = 0;               // 1 to 3 add cache events
  Target target;
  SupervisorOptions supervision;
  uint32_t delay_milliseconds = 0;
  uint32_t timeout_milliseconds = 0;
  uint32_t interval_milliseconds = 0;
  uint32_t interval_count = 0;  // 0 for no limit
  // Gets the counts of each interval, and the nanoseconds from the start to its end.
  std::function<void(const Snapshot&, uint64_t)> on_interval;
};

struct CountResult {
  Snapshot totals;
  ExitStatus command;
  bool was_signalled = false;
};

CountResult count(const CountOptions& options, Diagnostics& diagnostics);

}  // namespace perfly::capture
