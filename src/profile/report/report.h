// A recording's samples, grouped into sorted rows. It points into its session, which must outlive it.
#pragma once

#include <absl/container/inlined_vector.h>

#include <deque>
#include <string>
#include <vector>

#include "profile/report/call_graph.h"
#include "profile/report/layout.h"
#include "profile/report/site_table.h"
#include "session/session.h"

namespace perfly::profile {

// For one event.
struct RowCounts {
  uint64_t period = 0;
  uint64_t samples = 0;
  uint64_t children_period = 0;  // its own included
  uint64_t children_samples = 0;
};

using RowCells = absl::InlinedVector<const Cell*, 3>;

struct ReportRow {
  RowCells cells;                            // one for each of the layout's keys
  absl::InlinedVector<RowCounts, 1> counts;  // one for each of the table's events
  char level = '.';              // of the row's code: k for the kernel, . for user space, H for a hypervisor
  const Site* site = nullptr;    // an instance of the row's code
  CallGraph graph;               // of the table's first event; empty if nothing reaches the threshold
  std::vector<ReportRow> below;  // in a hierarchy, the rows of the next key; the later cells are then null
  uint32_t number = 0;           // in the order in which the rows were found
};

// One event, or the events of one group side by side.
struct ReportTable {
  std::string title;
  std::vector<const perfdata::Event*> events;
  std::vector<RowCounts> totals;
  std::vector<ReportRow> rows;
  std::vector<size_t> cell_widths;  // the longest text of each key, hidden rows included
};

struct Report {
  ReportLayout layout;
  std::vector<ReportTable> tables;  // those with samples
  uint64_t lost_samples = 0;

  std::unique_ptr<SiteTable> sites;
  std::deque<Cell> cells;
};

// Runs the session. The plan may bring stages of its own. Throws a Usage error for an unknown key or field.
Report build_report(session::Session& session, const ReportOptions& options, session::Plan plan = {});

inline double percent_of(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace perfly::profile
