// Sorts a report's rows, nests them for --hierarchy, and drops those below the limit.
#pragma once

#include "profile/report/report.h"

namespace perfly::profile {

// `depths` has, for each row, the longest chain of its call graph; it puts callers above callees of equal share.
void arrange_rows(ReportTable& table, std::span<const uint32_t> depths, const ReportLayout& layout,
                  double percent_limit);

}  // namespace perfly::profile
