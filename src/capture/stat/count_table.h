// Counts as they are shown: summed, scaled for the time in which a counter was not running, and averaged over runs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "capture/stat/readings.h"

namespace perfly::capture {

enum class CountGrouping { Together, ByCpu, ByThread };

struct DerivedFigure {
  double value;
  std::string unit;
  int decimals;
  bool is_percentage = false;
};

struct CountRow {
  enum class State { Counted, NotCounted, NotSupported };

  EventSpec event;
  CounterPlace place;
  std::string thread_name;
  State state = State::NotSupported;
  double value = 0;    // in the event's unit
  double spread = 0;   // the standard error of the mean, as a share of it
  double running = 0;  // nanoseconds
  double running_share = 1;
  std::optional<DerivedFigure> figure;
};

struct CountTable {
  CountGrouping grouping = CountGrouping::Together;
  size_t runs = 1;
  std::vector<CountRow> rows;
  double seconds = 0;
  double seconds_error = 0;
  std::optional<double> user_seconds;
  std::optional<double> system_seconds;
};

struct CountTableOptions {
  CountGrouping grouping = CountGrouping::Together;
  bool scale = true;
  bool hide_zeros = false;
};

// There must be at least one run.
CountTable tabulate(std::span<const Snapshot> runs, const CountTableOptions& options);

}  // namespace perfly::capture
