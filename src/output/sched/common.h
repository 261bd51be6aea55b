// How all the scheduler's reports write times, threads and what is missing.
#pragma once

#include <string>

#include "base/json_writer.h"
#include "sched/tracker.h"

namespace perfly::output {

// With six decimals and with three, cut rather than rounded, and right-aligned.
void append_sched_seconds(TextBuffer& out, uint64_t nanoseconds, size_t width);
void append_sched_milliseconds(TextBuffer& out, uint64_t nanoseconds, size_t width);
inline double to_milliseconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }

// "name[tid]", or "name[tid/pid]" for a thread that does not lead its process. Safe to print.
std::string sched_thread_label(const sched::Thread& thread);

// Members of the object that is open: tid, pid and name.
void write_sched_thread(JsonWriter& json, const sched::Thread& thread);
void write_sched_thread(JsonWriter& json, std::string_view key, const sched::Thread& thread);
void write_sched_coverage(JsonWriter& json, const sched::Coverage& coverage);

}  // namespace perfly::output
