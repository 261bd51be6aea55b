// A report in the layout of `perf report --stdio`.
#pragma once

#include <string>

#include "base/output.h"
#include "format/report/graph_text.h"
#include "profile/report/report.h"

namespace perfly::format {

struct ReportStyle {
  std::string separator;              // between columns, in place of two spaces
  std::vector<size_t> column_widths;  // for the first columns; 0 leaves one as it is
  bool quiet = false;                 // no comment lines
  bool colour = false;
  GraphStyle graph;
  std::string time_slices;  // the value of --time, for the heading
  unsigned jobs = 1;
};

void write_report_text(const profile::Report& report, const ReportStyle& style, const Output& output);

// A cell as a table shows it, safe for a terminal: "[k] schedule".
std::string cell_text(const profile::KeptCell& cell, const profile::Row& row);

}  // namespace perfly::format
