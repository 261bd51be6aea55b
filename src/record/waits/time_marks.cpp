#include "record/waits/time_marks.h"

#include <algorithm>

#include "base/clock.h"
#include "capture/sampling/losses.h"
#include "record/waits/wait_records.h"

namespace perfly::record {

TimeMarks::TimeMarks(const perfdata::Description& description) {
  const auto short_waits =
      std::ranges::find(description.events, perfdata::kShortWaitEventName, &perfdata::DescribedEvent::name);
  event_ = short_waits != description.events.end() ? *short_waits : description.events.front();
}

void TimeMarks::begin_round() {
  // The two clocks drift apart, but asking for the events' takes a thread and an event.
  constexpr uint64_t kLongestCounted = 10'000'000'000;
  if (known_at_ == 0 || monotonic_time() - known_at_ > kLongestCounted) {
    known_time_ = capture::time_now(event_.attr);
    known_at_ = monotonic_time();
  }
  if (known_time_ != 0) read_until_ = std::max(read_until_, known_time_ + (monotonic_time() - known_at_));
}

uint64_t TimeMarks::end_round(const Round& round) {
  if (round.empty()) return read_until_;
  known_time_ = round.back().time;
  known_at_ = monotonic_time();
  return read_until_ = std::max(read_until_, known_time_);
}

void TimeMarks::mark_if_due(Round& round) {
  constexpr uint64_t kTimeBetweenMarks = 100'000'000;
  if (read_until_ < marked_ + kTimeBetweenMarks) return;
  marked_ = round.empty() ? read_until_ : std::max(read_until_, round.back().time);
  round.push_back({marked_, encode_time_mark(event_, marked_)});
}

}  // namespace perfly::record
