#include "output/sched/common.h"

#include <array>

#include "base/text.h"

namespace perfly::output {
namespace {

// Each number below 1000 as three digits, after a point.
constexpr std::array<std::array<char, 4>, 1000> kThousandths = [] {
  std::array<std::array<char, 4>, 1000> table{};
  const auto digit = [](int value) { return static_cast<char>('0' + value % 10); };
  for (int value = 0; value < 1000; ++value) table[value] = {'.', digit(value / 100), digit(value / 10), digit(value)};
  return table;
}();

void append_thousandths(TextBuffer& out, uint64_t value, size_t skipped) {
  out.append(std::string_view(kThousandths[value].data() + skipped, 4 - skipped));
}

}  // namespace

void append_sched_seconds(TextBuffer& out, uint64_t nanoseconds, size_t width) {
  const uint64_t microseconds = nanoseconds / 1000;
  out.decimal(microseconds / 1'000'000, std::max<size_t>(width, 7) - 7);
  append_thousandths(out, microseconds / 1000 % 1000, 0);
  append_thousandths(out, microseconds % 1000, 1);
}

void append_sched_milliseconds(TextBuffer& out, uint64_t nanoseconds, size_t width) {
  const uint64_t microseconds = nanoseconds / 1000;
  out.decimal(microseconds / 1000, std::max<size_t>(width, 4) - 4);
  append_thousandths(out, microseconds % 1000, 0);
}

std::string sched_thread_label(const sched::Thread& thread) {
  if (thread.is_idle()) return thread.name;
  const bool leads = thread.pid == Pid::None || thread.tid == main_thread_of(thread.pid);
  return leads ? fmt::format("{}[{}]", printable(thread.name), raw(thread.tid))
               : fmt::format("{}[{}/{}]", printable(thread.name), raw(thread.tid), raw(thread.pid));
}

void write_sched_thread(JsonWriter& json, const sched::Thread& thread) {
  json.field("tid", raw(thread.tid)).key("pid");
  thread.pid == Pid::None ? json.null() : json.value(raw(thread.pid));
  json.field("name", thread.name);
}

void write_sched_thread(JsonWriter& json, std::string_view key, const sched::Thread& thread) {
  json.key(key).begin_object();
  write_sched_thread(json, thread);
  json.end_object();
}

void write_sched_coverage(JsonWriter& json, const sched::Coverage& coverage) {
  json.key("coverage").begin_object();
  json.field("start_ns", coverage.first_time).field("end_ns", coverage.last_time).field("cpus", coverage.cpu_count);
  json.field("switches", coverage.switches).field("unpaired_switches", coverage.unpaired_switches);
  json.field("lost_events", coverage.lost_events).field("has_wakeups", coverage.has_wakeups).end_object();
}

}  // namespace perfly::output
