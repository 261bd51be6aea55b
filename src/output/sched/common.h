// How all the scheduler's reports write times, threads and what is missing.
#pragma once

#include <string>

#include "base/digits.h"
#include "base/json_writer.h"
#include "sched/tracker.h"

namespace perfly::output {

// These are right-aligned, and cut rather than rounded: with six decimals and with three.
[[gnu::always_inline]] inline void append_sched_whole_part(TextBuffer& out, uint64_t value, size_t width) {
  if (value >= kShortDecimalLimit || width > 8) return out.decimal(value, width);
  out.commit(write_short_decimal(out.reserve(kShortNumberRoom), value, static_cast<int>(width), ' '));
}
[[gnu::always_inline]] inline void append_sched_seconds(TextBuffer& out, uint64_t nanoseconds, size_t width) {
  append_sched_whole_part(out, nanoseconds / 1'000'000'000, std::max<size_t>(width, 7) - 7);
  const uint32_t microseconds = nanoseconds % 1'000'000'000 / 1000;
  char* at = out.reserve(kShortNumberRoom);
  *at = '.';
  out.commit(write_three_digits(write_three_digits(at + 1, microseconds / 1000), microseconds % 1000));
}
[[gnu::always_inline]] inline void append_sched_milliseconds(TextBuffer& out, uint64_t nanoseconds, size_t width) {
  append_sched_whole_part(out, nanoseconds / 1'000'000, std::max<size_t>(width, 4) - 4);
  char* at = out.reserve(kShortNumberRoom);
  *at = '.';
  out.commit(write_three_digits(at + 1, nanoseconds / 1000 % 1000));
}
inline double to_milliseconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }

// "name[tid]", or "name[tid/pid]" for a thread that does not lead its process. Safe to print.
std::string sched_thread_label(const sched::Thread& thread);

// Members of the object that is open: tid, pid and name.
void write_sched_thread(JsonWriter& json, const sched::Thread& thread);
void write_sched_thread(JsonWriter& json, std::string_view key, const sched::Thread& thread);
void write_sched_coverage(JsonWriter& json, const sched::Coverage& coverage);

}  // namespace perfly::output
