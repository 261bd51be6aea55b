#include "syscalls/summarizer.h"

#include <algorithm>

#include "session/run_stages.h"
#include "syscalls/decoder.h"

namespace perfly::syscalls {

Summary summarize(session::Session& session, Tracker& tracker) {
  Summarizer summarizer;
  session::Plan plan = tracker.plan();
  plan.collect = [&](const session::Batch& batch) { summarizer.add(batch.attached<Steps>()); };
  session::run_stages(session, std::move(plan));
  return summarizer.result();
}

[[gnu::always_inline]] inline Summarizer::Tally& Summarizer::tally_of(const Step& step) {
  const Call& call = step.call;
  const auto number = static_cast<uint32_t>(call.number);
  Recent& recent = recent_[number % recent_.size()];
  if (recent.task != step.task || recent.signature != call.signature || recent.tally->number != call.number) {
    Tally& tally = running_[step.task].by_call[uint64_t{raw(call.signature->tables->abi())} << 32 | number];
    tally.signature = call.signature;
    tally.number = call.number;
    recent = {step.task, call.signature, &tally};
  }
  return *recent.tally;
}

void Summarizer::add(const Steps& steps) {
  for (const Step& step : steps.all) {
    if (step.kind != Step::Kind::Call || !step.call.is_whole()) {
      add_other(step);
      continue;
    }
    Tally& tally = tally_of(step);
    tally.durations.add(step.call.duration());
    if (step.call.error() != 0) ++tally.errors[step.call.error()];
  }
  for (const session::Task* task : steps.ended) conclude(task);
}

void Summarizer::add_other(const Step& step) {
  lost_ += step.lost;
  if (step.kind == Step::Kind::MajorFault) ++running_[step.task].major_faults;
  if (step.kind == Step::Kind::MinorFault || step.kind == Step::Kind::Fault) ++running_[step.task].minor_faults;
  if (step.kind != Step::Kind::Call) return;
  // The child of a fork returns from a call that it did not make.
  if (!step.call.has_entry && step.call.signature->effect == Effect::Clone) {
    ++running_[step.task].fork_returns;
    return;
  }
  Tally& tally = tally_of(step);
  ++tally.untimed_calls;
  if (step.call.error() != 0) ++tally.errors[step.call.error()];
}

CallTable Summarizer::table_of(Rows rows) {
  std::vector<CallFigures> sorted;
  sorted.reserve(rows.size());
  for (auto& [name, row] : rows) {
    CallFigures& figures = sorted.emplace_back(std::move(row.figures));
    samples::Durations& times = row.durations;
    figures.name = name;
    figures.timed_calls = times.count();
    figures.total = times.total();
    figures.min = times.min();
    figures.max = times.max();
    figures.p50 = times.percentile(500);
    figures.p90 = times.percentile(900);
    figures.p99 = times.percentile(990);
    figures.relative_error = times.relative_error();
  }
  std::ranges::stable_sort(sorted, std::greater(), &CallFigures::total);
  return CallTable(sorted);
}

void Summarizer::conclude(const session::Task* task) {
  const auto entry = running_.extract(task);
  if (!entry) return;
  recent_ = {};
  const ThreadTally& thread = entry.mapped();
  ThreadSummary summary{
      .events = thread.fork_returns, .minor_faults = thread.minor_faults, .major_faults = thread.major_faults};
  Rows in_thread;
  for (const auto& [key, tally] : thread.by_call) {
    const std::string name = call_name(*tally.signature, tally.number);
    const uint64_t calls = tally.durations.count() + tally.untimed_calls;
    summary.calls += calls;
    summary.events += calls + tally.durations.count();
    for (Row* row : {&in_thread[name], &in_all_[name]}) {
      row->figures.calls += calls;
      row->durations.merge(tally.durations);
      for (const auto& [error, count] : tally.errors) {
        row->figures.errors += count;
        row->figures.errors_by_name[error_name(*tally.signature->tables, error)] += count;
      }
    }
  }
  summary.by_call = table_of(std::move(in_thread));
  concluded_.emplace_back(task, std::move(summary));
}

Summary Summarizer::result() {
  std::vector<const session::Task*> running;
  running.reserve(running_.size());
  for (const auto& [task, tally] : running_) running.push_back(task);
  for (const session::Task* task : running) conclude(task);
  std::ranges::stable_sort(concluded_, {},
                           [](const auto& each) { return std::pair(~each.second.calls, each.first->index); });

  Summary summary{.lost = lost_};
  summary.threads.reserve(concluded_.size());
  for (; !concluded_.empty(); concluded_.pop_front()) {
    const session::Task& task = *concluded_.front().first;
    ThreadSummary& thread = summary.threads.emplace_back(std::move(concluded_.front().second));
    thread.pid = task.pid;
    thread.tid = task.tid;
    thread.comm = *task.last_name;
    summary.total.calls += thread.calls;
    summary.total.events += thread.events;
    summary.total.minor_faults += thread.minor_faults;
    summary.total.major_faults += thread.major_faults;
  }
  summary.total.by_call = table_of(std::move(in_all_));
  return summary;
}

}  // namespace perfly::syscalls
