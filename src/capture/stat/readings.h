// What the counters said at one moment, whether just read or stored by `perf stat record`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "capture/events/event_spec.h"

namespace perfly::capture {

// Where a counter counted: -1 and Tid::None mean anywhere.
struct CounterPlace {
  int cpu = -1;
  Tid tid = Tid::None;

  auto operator<=>(const CounterPlace&) const = default;
};

struct Reading {
  uint64_t value = 0;
  uint64_t enabled = 0;  // nanoseconds
  uint64_t running = 0;  // less than `enabled` while counters are shared
};

struct EventReadings {
  EventSpec event;
  std::map<CounterPlace, Reading> readings;  // none if the machine cannot count it
};

struct Snapshot {
  std::vector<EventReadings> events;
  std::map<Tid, std::string> thread_names;
  uint64_t elapsed = 0;  // nanoseconds
  std::optional<uint64_t> user_time;
  std::optional<uint64_t> system_time;

  // What happened after an earlier snapshot of the same counters.
  Snapshot since(const Snapshot& earlier) const;
};

}  // namespace perfly::capture
