#include "sched/selection.h"

namespace perfly::sched {

Selection::Selection(const session::SampleFilter& filter)
    : filter_(filter), selects_threads_(filter.selects_threads()), has_window_(filter.has_window()) {
  std::vector<session::TimeRange> sorted = filter.time_ranges();
  std::ranges::sort(sorted, {}, &session::TimeRange::first);
  for (const session::TimeRange& range : sorted) {
    if (!ranges_.empty() && range.first <= ranges_.back().last) {
      ranges_.back().last = std::max(ranges_.back().last, range.last);
    } else {
      ranges_.push_back(range);
    }
  }
  if (ranges_.empty()) ranges_.emplace_back();
}

}  // namespace perfly::sched
