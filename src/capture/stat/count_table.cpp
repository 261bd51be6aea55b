#include "capture/stat/count_table.h"

#include <cmath>
#include <numeric>

#include "capture/stat/derived_figures.h"

namespace perfly::capture {
namespace {

struct RunTotals {
  std::vector<double> values;  // one for each run
  double enabled = 0;
  double running = 0;
};

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

double standard_error_of(std::span<const double> values) {
  if (values.size() < 2) return 0;
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (values.size() - 1) / values.size());
}

// Each counter is scaled on its own: CPUs differ in how long they ran it, and in how busy they were.
std::map<CounterPlace, RunTotals> total_by_place(std::span<const Snapshot> runs, size_t event,
                                                 const CountTableOptions& options) {
  std::map<CounterPlace, RunTotals> totals;
  for (size_t run = 0; run < runs.size(); ++run) {
    for (const auto& [place, reading] : runs[run].events[event].readings) {
      RunTotals& total = totals[{options.grouping == CountGrouping::ByCpu ? place.cpu : -1,
                                 options.grouping == CountGrouping::ByThread ? place.tid : Tid::None}];
      total.values.resize(runs.size());
      const bool was_shared = options.scale && reading.running != 0 && reading.running < reading.enabled;
      total.values[run] += reading.value * (was_shared ? static_cast<double>(reading.enabled) / reading.running : 1);
      total.enabled += reading.enabled;
      total.running += reading.running;
    }
  }
  return totals;
}

void add_count_rows(std::span<const Snapshot> runs, size_t event, const CountTableOptions& options, CountTable& table) {
  const EventSpec& spec = runs.front().events[event].event;
  const auto totals = total_by_place(runs, event, options);
  if (totals.empty() && !options.hide_zeros) table.rows.push_back({.event = spec});
  for (const auto& [place, total] : totals) {
    const double mean = mean_of(total.values);
    if (options.hide_zeros && mean == 0) continue;
    CountRow& row = table.rows.emplace_back(CountRow{.event = spec, .place = place});
    const auto& names = runs.front().thread_names;
    if (const auto name = names.find(place.tid); name != names.end()) row.thread_name = name->second;
    row.state = total.running == 0 ? CountRow::State::NotCounted : CountRow::State::Counted;
    row.value = mean * spec.scale;
    row.spread = mean == 0 ? 0 : standard_error_of(total.values) / mean;
    row.running = total.running / runs.size();
    row.running_share = total.enabled == 0 ? 1 : total.running / total.enabled;
  }
}

}  // namespace

CountTable tabulate(std::span<const Snapshot> runs, const CountTableOptions& options) {
  CountTable table{.grouping = options.grouping, .runs = runs.size()};
  std::vector<double> seconds;
  for (const Snapshot& run : runs) seconds.push_back(run.elapsed / 1e9);
  table.seconds = mean_of(seconds);
  table.seconds_error = standard_error_of(seconds);
  if (runs.size() == 1 && runs[0].user_time && runs[0].system_time) {
    table.user_seconds = *runs[0].user_time / 1e9;
    table.system_seconds = *runs[0].system_time / 1e9;
  }
  for (size_t event = 0; event < runs.front().events.size(); ++event) add_count_rows(runs, event, options, table);
  derive_figures(table);
  return table;
}

}  // namespace perfly::capture
