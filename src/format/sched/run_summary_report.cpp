#include "format/sched/run_summary_report.h"

#include <algorithm>

#include "format/sched/common.h"
#include "format/sched/history_rows.h"

namespace perfly::format {
namespace {

void append_run_summary_heading(TextBuffer& out, RunSummaryKind kind) {
  constexpr std::string_view kTitles[] = {"Runtime", "Wait-time", "Idle-time"};
  constexpr std::string_view kColumns[] = {
      "   sched-in     run-time    min-run     avg-run     max-run  stddev  migrations",
      "   sched-in     run-time      sleep      iowait     preempt       delay",
      "  sched-out    idle-time   min-idle    avg-idle    max-idle  stddev  migrations"};
  out.print("\n{} summary\n{:>30}  parent{}\n", kTitles[raw(kind)], "comm", kColumns[raw(kind)]);
  out.print("{:>49}       (msec)     (msec)      (msec)      (msec)       {}\n{:-<117}\n", "(count)",
            kind == RunSummaryKind::Waits ? "(msec)" : "%", "");
}

void append_thread_runs(TextBuffer& out, const sched::ThreadRuns& runs, RunSummaryKind kind) {
  const auto append_time = [&](uint64_t time, size_t width) {
    out.append(' ');
    append_sched_milliseconds(out, time, width);
  };
  out.right(sched_thread_label(runs.thread), 30);
  out.print(" {:7} {:10}", raw(runs.thread.parent), runs.stays.count());
  append_time(runs.stays.total(), 12);
  if (kind == RunSummaryKind::Waits) {
    append_time(runs.sleep, 10);
    for (const uint64_t time : {runs.io_wait, runs.preempted, runs.delay}) append_time(time, 11);
    out.append(" \n");
  } else {
    append_time(runs.stays.min(), 10);
    for (const uint64_t time : {runs.stays.total() / runs.stays.count(), runs.stays.max()}) append_time(time, 11);
    out.print("   {:5.2f} {:7}\n", 100 * runs.stays.relative_error(), runs.migrations);
  }
}

void append_idle_stacks(TextBuffer& out, const sched::RunSummary& summary) {
  if (std::ranges::all_of(summary.cpus, [](const sched::CpuIdleTime& idle) { return idle.by_stack.empty(); })) return;
  out.append("\nIdle stats by callchain:\n");
  for (const sched::CpuIdleTime& idle : summary.cpus) {
    out.print("  CPU {:2}:", idle.cpu);
    append_sched_milliseconds(out, idle.time, 10);
    out.print("  msec\n  Idle time (msec)     Count  Callchains\n  {:-<16}  {:-<8}  {:-<50}\n", "", "", "");
    for (const sched::IdleStack& entry : idle.by_stack) {
      append_sched_milliseconds(out, entry.time, 18);
      out.print(" {:9}  ", entry.count);
      append_switch_stack(out, entry.stack);
      out.append('\n');
    }
    out.append('\n');
  }
}

}  // namespace

void append_run_summary_text(TextBuffer& out, const sched::RunSummary& summary, RunSummaryKind kind) {
  append_run_summary_heading(out, kind);
  for (const sched::ThreadRuns& runs : summary.threads) append_thread_runs(out, runs, kind);
  out.append("\nIdle stats:\n");
  for (const sched::CpuIdleTime& idle : summary.cpus) {
    out.print("    CPU {:2} idle for ", idle.cpu);
    append_sched_milliseconds(out, idle.time, 10);
    out.print("  msec  ({:6.2f}%)\n",
              summary.span == 0 ? 0 : 100.0 * static_cast<double>(idle.time) / static_cast<double>(summary.span));
  }
  append_idle_stacks(out, summary);
  out.print("\n    Total number of unique tasks: {}\nTotal number of context switches: {}\n", summary.threads.size(),
            summary.switches);
  out.append("           Total run time (msec): ");
  append_sched_milliseconds(out, summary.total, 6);
  out.append(" \n    Total scheduling time (msec): ");
  append_sched_milliseconds(out, summary.span, 6);
  out.print("  (x {})\n", summary.coverage.cpu_count);
}

void append_run_summary_json(TextBuffer& out, const sched::RunSummary& summary, RunSummaryKind kind) {
  JsonWriter json(out);
  json.begin_object()
      .field("type", kind == RunSummaryKind::IdleTime ? "idle_summary" : "summary")
      .key("threads")
      .begin_array();
  for (const sched::ThreadRuns& runs : summary.threads) {
    json.begin_object();
    write_sched_thread(json, runs.thread);
    runs.thread.parent == Tid::None ? json.key("parent_tid").null() : json.field("parent_tid", raw(runs.thread.parent));
    json.field("count", runs.stays.count()).field("total_ns", runs.stays.total()).field("min_ns", runs.stays.min());
    json.field("average_ns", runs.stays.total() / runs.stays.count()).field("max_ns", runs.stays.max());
    json.field("stddev_percent", 100 * runs.stays.relative_error()).field("migrations", runs.migrations);
    if (kind != RunSummaryKind::IdleTime) {
      json.field("sleep_ns", runs.sleep).field("iowait_ns", runs.io_wait).field("preempt_ns", runs.preempted);
      json.field("delay_ns", runs.delay);
    }
    json.end_object();
  }
  json.end_array().key("cpus").begin_array();
  for (const sched::CpuIdleTime& idle : summary.cpus) {
    json.begin_object().field("cpu", idle.cpu).field("idle_ns", idle.time).key("stacks").begin_array();
    for (const sched::IdleStack& entry : idle.by_stack) {
      write_sched_stack(json.begin_object().field("idle_ns", entry.time).field("count", entry.count), entry.stack);
      json.end_object();
    }
    json.end_array().end_object();
  }
  json.end_array().field("span_ns", summary.span);
  write_sched_coverage(json, summary.coverage);
  json.end_object().end_line();
}

}  // namespace perfly::format
