#include "capture/stat/derived_figures.h"

#include <linux/perf_event.h>

namespace perfly::capture {
namespace {

struct CountRatio {
  uint32_t type;
  uint64_t config;
  uint64_t per_config;
  std::string_view unit;
  bool is_percentage = true;
};

constexpr CountRatio cache_miss_ratio(uint64_t cache, std::string_view unit) {
  return {PERF_TYPE_HW_CACHE, cache | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, cache, unit};
}

constexpr CountRatio kCountRatios[] = {
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, " insn per cycle", false},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "of all branches"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, "of all cache refs"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES, "frontend cycles idle"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES, "backend cycles idle"},
    cache_miss_ratio(PERF_COUNT_HW_CACHE_L1D, "of all L1-dcache accesses"),
    cache_miss_ratio(PERF_COUNT_HW_CACHE_L1I, "of all L1-icache accesses"),
    cache_miss_ratio(PERF_COUNT_HW_CACHE_LL, "of all LL-cache accesses"),
    cache_miss_ratio(PERF_COUNT_HW_CACHE_DTLB, "of all dTLB cache accesses"),
    cache_miss_ratio(PERF_COUNT_HW_CACHE_ITLB, "of all iTLB cache accesses"),
};

using CountRows = std::vector<CountRow*>;

bool is_clock_event(const EventSpec& event) {
  return event.is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
         event.is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}

// Instructions in user space divided by cycles everywhere would mean nothing.
bool count_the_same_code(const EventSpec& one, const EventSpec& other) {
  using perfdata::AttrFlag;
  for (const AttrFlag flag :
       {AttrFlag::ExcludeUser, AttrFlag::ExcludeKernel, AttrFlag::ExcludeHost, AttrFlag::ExcludeIdle}) {
    if (one.attr.has(flag) != other.attr.has(flag)) return false;
  }
  return one.attr.config >> 32 == other.attr.config >> 32;
}

std::optional<DerivedFigure> rate_figure(const CountRow& row, const CountRows& beside) {
  for (const CountRow* clock : beside) {
    if (!is_clock_event(clock->event) || clock->value == 0) continue;
    const double rate = row.value / row.event.scale / (clock->value / clock->event.scale / 1e9);
    if (row.event.is(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)) return DerivedFigure{rate / 1e9, "GHz", 3};
    if (rate >= 1e9) return DerivedFigure{rate / 1e9, "G/sec", 3};
    if (rate >= 1e6) return DerivedFigure{rate / 1e6, "M/sec", 3};
    return rate >= 1e3 ? DerivedFigure{rate / 1e3, "K/sec", 3} : DerivedFigure{rate, "/sec", 3};
  }
  return {};
}

std::optional<DerivedFigure> figure_of(const CountRow& row, const CountRows& beside, double seconds) {
  if (row.event.tool != ToolEvent::None) return {};
  if (is_clock_event(row.event)) {
    if (seconds == 0) return {};
    return DerivedFigure{row.value / row.event.scale / 1e9 / seconds, "CPUs utilized", 3};
  }
  for (const CountRatio& ratio : kCountRatios) {
    if (!row.event.is(ratio.type, ratio.config)) continue;
    for (const CountRow* base : beside) {
      if (!base->event.is(ratio.type, ratio.per_config) || !count_the_same_code(row.event, base->event) ||
          base->value == 0)
        continue;
      return DerivedFigure{row.value / base->value * (ratio.is_percentage ? 100 : 1), std::string(ratio.unit), 2,
                           ratio.is_percentage};
    }
    return {};
  }
  return rate_figure(row, beside);
}

}  // namespace

void derive_figures(CountTable& table) {
  std::map<std::pair<CounterPlace, std::string>, CountRows> by_place;
  for (CountRow& row : table.rows) {
    if (row.state == CountRow::State::Counted) by_place[{row.place, row.event.cgroup}].push_back(&row);
  }
  for (const auto& [place, rows] : by_place) {
    for (CountRow* row : rows) row->figure = figure_of(*row, rows, table.seconds);
  }
}

}  // namespace perfly::capture
