#include "record/short_tasks.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace perfly::record {
namespace {

bool follows_tasks_at_low_rate(const capture::OpenEvent& event) {
  return event.spec.unwinding && event.spec.unwinding->has_default_rate && !event.cpus_of_each_thread.empty() &&
         !event.descriptors.empty() && (event.spec.attr.read_format & perfdata::read_bit::kGroup) == 0;
}

// With the counts of the tasks that inherited it.
uint64_t whole_count_of(const capture::OpenEvent& event) {
  uint64_t count = 0;
  for (const capture::Descriptor& descriptor : event.descriptors) {
    std::array<uint64_t, 5> reading{};
    if (read(descriptor.fd.get(), reading.data(), sizeof reading) > 0) count += reading[0];
  }
  return count;
}

}  // namespace

ShortTaskCheck::ShortTaskCheck(std::span<const capture::OpenEvent> events) {
  const auto found = std::ranges::find_if(events, follows_tasks_at_low_rate);
  if (found != events.end()) event_ = &*found;
}

void ShortTaskCheck::add(const RecordSurvey& survey) {
  if (event_ == nullptr) return;
  exits_ += survey.exits();
  samples_ += survey.samples();
  sampled_period_ += survey.period_of(event_->descriptors.front().id);
}

void ShortTaskCheck::warn(Diagnostics& diagnostics) const {
  // An exit hides half a period on average, so fewer than this cannot explain a tenth.
  constexpr uint64_t kFewestExits = 50, kSamplesForAnExit = 5;
  if (exits_ < kFewestExits || exits_ * kSamplesForAnExit < samples_) return;
  const uint64_t count = whole_count_of(*event_);
  if (sampled_period_ >= count - count / 5) return;
  diagnostics.warn(
      fmt::format("{:.0f}% of {} is in no sample, as happens to short tasks, and {} threads and processes ended; "
                  "record with -F 10000",
                  100.0 * (count - sampled_period_) / count, event_->spec.name, exits_));
}

}  // namespace perfly::record
