#include "samples/switch_clock.h"

#include <fmt/core.h>

#include <cmath>

#include "base/error.h"
#include "perfdata/side_band.h"

namespace perfly::samples {
namespace {

Wait wait_for_cpu(ThreadState state, const WaitStack* stack) {
  return {.cause = WaitCause::Cpu, .state = state, .stack = stack};
}

bool is_cut_off(const perfdata::Recording& recording) {
  const perfdata::Header& header = recording.header();
  return !header.is_pipe && (header.data_size == 0 || recording.mapped_records().bytes.size() < header.data_size);
}

}  // namespace

SwitchClock::SwitchClock(Query& query, OffCpuEvents events)
    : query_(query), window_(query.time_window()), events_(std::move(events)), describer_(query, events_.emitted) {
  const perfdata::Event& blocked = query.header().events[events_.blocked];
  are_switches_sampled_ = !blocked.is_derived && !blocked.attr.has(perfdata::AttrFlag::ExcludeKernel);
}

void SwitchClock::advance(session::Batch& batch) {
  WaitDescriber::begin_batch(batch);
  arrived_.clear();
  arrived_.swap(batch.items);
  for (const session::Item& item : arrived_) {
    latest_time_ = std::max(latest_time_, item.time);
    if (item.is_sample()) {
      take_sample(item, batch);
    } else {
      batch.items.push_back(item);
      take_side_band(item, batch);
    }
  }
}

// Null for a thread that has exited, and for the idle tasks: every CPU has one with tid 0, and it waits for nothing.
SwitchClock::Clock* SwitchClock::clock_of(const session::Item& item, uint64_t first_time) {
  if (item.thread == nullptr || item.time == 0 || raw(item.thread->tid) <= 0) return nullptr;
  const uint32_t task = item.thread->task->index;
  if (task >= has_exited_.size()) has_exited_.resize(task + 1);
  if (has_exited_[task]) return nullptr;
  const auto [entry, is_new] = clocks_.try_emplace(task);
  Clock& clock = entry->second;
  if (is_new) {
    clock.counted_until = first_time;
    tasks_[item.thread->tid] = task;
  }
  clock.last_seen = std::max(clock.last_seen, item.time);
  if (clock.thread.get() != item.thread) clock.thread = item.thread->shared_from_this();
  return &clock;
}

void SwitchClock::take_sample(const session::Item& item, session::Batch& batch) {
  const uint32_t event = item.event->index;
  const bool is_wait = event == events_.blocked || event == events_.short_waits;
  if (!is_wait && event != events_.wakeups && !events_.is_running[event]) {
    clock_of(item, item.time);
    return batch.items.push_back(item);
  }
  std::optional<session::MadeSample> sample = session::remake(item);
  if (!sample) return batch.items.push_back(item);  // to be counted as malformed
  try {
    if (event == events_.wakeups) return take_wakeup(item, sample->values.raw);
    const uint64_t elapsed = is_wait ? perfdata::parse_wait_facts({sample->values.raw, item.record.order}).elapsed : 0;
    Clock* clock = clock_of(item, item.time - std::min(elapsed, item.time));
    if (clock == nullptr) return;
    is_wait ? take_blocked(item, std::move(*sample), *clock, batch) : take_running(std::move(*sample), *clock, batch);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Format) throw;
    query_.diagnostics().count("skipped an off-CPU sample that is cut short", batch.offset_of(item));
  }
}

// A sample shows its thread to be running too, in case the switch was lost.
void SwitchClock::take_running(session::MadeSample sample, Clock& clock, session::Batch& batch) {
  sample.detach();
  run_until(sample.values.time, clock, batch);
  if (clock.running) describer_.emit(std::move(*clock.running), kWhileRunning, batch);
  clock.running = {std::move(sample), std::exchange(clock.unsampled, {})};
}

void SwitchClock::take_blocked(const session::Item& item, session::MadeSample sample, Clock& clock,
                               session::Batch& batch) {
  const perfdata::WaitFacts facts =
      perfdata::parse_wait_facts({std::exchange(sample.values.raw, {}), item.record.order});
  // A sample that the recorder has held back follows its switch.
  const bool is_of_open_wait = facts.elapsed != 0 && clock.open && clock.open->has_switch && !clock.open->sample;
  if (!is_of_open_wait) begin_wait(item.time - std::min(facts.elapsed, item.time), clock, batch);
  OpenWait& open = *clock.open;
  open.is_left_out = false;
  open.has_switch = facts.elapsed != 0;
  open.cpu = sample.values.cpu;
  if (facts.runnable != 0) open.woken = item.time - std::min(facts.runnable, item.time);
  const auto wakeup = early_wakeups_.extract(item.thread->tid);
  const bool is_within = wakeup && facts.elapsed != 0 && wakeup.mapped().time >= open.start;
  if (wakeup && !is_within) open.wakeup_before = wakeup.mapped();
  if (item.event->index == events_.short_waits) {
    open.wait = describer_.describe_without_stack(*item.thread, facts);
    apply_wakeup_before(open);
    return end_wait(item.time, clock, batch);
  }
  open.wait = describer_.describe(sample, facts);
  open.sample = std::move(sample);
  if (is_within && open.wait.cause != WaitCause::Cpu) describer_.add_waker(open.wait, wakeup.mapped());
}

// For when the thread is back. A wake-up that finds a thread on its CPU either keeps it from sleeping, or comes too
// late for that and ends the sleep at once. Every sleep takes a wake-up, so it was the latter if no other has come.
void SwitchClock::apply_wakeup_before(OpenWait& open) {
  if (!open.wakeup_before || open.woken != 0 || open.wait.cause == WaitCause::Cpu) return;
  open.woken = open.start;
  describer_.add_waker(open.wait, *open.wakeup_before);
}

// The wake-up that really ended a sleep may be among the lost.
void SwitchClock::forget_wakeups_before() {
  for (auto& [task, clock] : clocks_) {
    if (clock.open) clock.open->wakeup_before.reset();
  }
}

void SwitchClock::take_wakeup(const session::Item& item, Bytes raw) {
  const perfdata::WakeupFacts facts = perfdata::parse_wakeup_facts({raw, item.record.order});
  const auto task = tasks_.find(facts.woken);
  const auto clock = task != tasks_.end() ? clocks_.find(task->second) : clocks_.end();
  if (clock == clocks_.end() || !clock->second.open) {
    early_wakeups_[facts.woken] = describer_.describe_wakeup(item, facts);
    return;
  }
  OpenWait& open = *clock->second.open;
  if (open.woken != 0 || open.wait.cause == WaitCause::Cpu) return;
  open.woken = item.time;
  describer_.add_waker(open.wait, describer_.describe_wakeup(item, facts));
}

void SwitchClock::take_side_band(const session::Item& item, session::Batch& batch) {
  using enum perfdata::RecordType;
  const perfdata::Record& record = item.record;
  // The recorder writes these in nobody's name, to tell of its losses and its end.
  if (record.type == LostSamples) return take_time_mark(item);
  if (record.type == Lost) forget_wakeups_before();
  if (record.type == Lost || item.thread == nullptr) return;
  const uint32_t task = item.thread->task->index;
  // The leader has exited, and the thread that called exec goes on under its tid. The old tid gets no EXIT.
  if (record.type == Comm && task < has_exited_.size() && has_exited_[task] && perfdata::parse_comm(record).is_exec) {
    has_exited_[task] = false;
    for (auto entry = clocks_.begin(); entry != clocks_.end();) {
      const bool is_replaced = entry->second.thread->pid == item.thread->pid;
      if (is_replaced) end_thread(item.time, entry->second, batch);
      entry = is_replaced ? clocks_.erase(entry) : std::next(entry);
    }
  }
  Clock* clock = clock_of(item, item.time);
  if (clock == nullptr) return;
  if (record.type == Exit) {
    clock->is_measured = true;  // a thread writes its own EXIT
    end_thread(item.time, *clock, batch);
    clocks_.erase(task);
    has_exited_[task] = true;
  } else if (record.type == Fork && !clock->open) {
    clock->open = {
        .start = clock->counted_until, .wait = wait_for_cpu(ThreadState::Runnable, nullptr), .is_birth = true};
    // A recording without the facts of waits has its samples and no others.
    const bool has_facts = query_.header().events[events_.blocked].attr.samples(perfdata::sample_bit::kRaw);
    clock->open->is_left_out = !events_.is_wall && are_switches_sampled_ && !has_facts;
  } else if (record.type == Switch || record.type == SwitchCpuWide) {
    take_switch(item, *clock, batch);
  }
}

void SwitchClock::take_switch(const session::Item& item, Clock& clock, session::Batch& batch) {
  const perfdata::SwitchRecord change = perfdata::parse_switch(item.record);
  if (!change.is_out) {
    if (clock.open) {
      clock.open->is_birth = false;
      apply_wakeup_before(*clock.open);
    }
    return run_until(item.time, clock, batch);
  }
  if (!clock.open || !clock.open->sample || clock.open->has_switch) {
    begin_wait(item.time, clock, batch);
    clock.open->cpu = perfdata::parse_trailer(item.record, *item.event).cpu;
    clock.open->is_left_out = !events_.is_wall && are_switches_sampled_;
  }
  OpenWait& open = *clock.open;
  open.has_switch = true;
  if (!change.preempted) return;
  open.wait = wait_for_cpu(ThreadState::Preempted, open.wait.stack);
  open.woken = 0;
}

void SwitchClock::run_until(uint64_t time, Clock& clock, session::Batch& batch) {
  clock.is_measured = true;
  if (clock.open && clock.open->is_birth) clock.open.reset();
  if (clock.open) return end_wait(time, clock, batch);
  if (time <= clock.counted_until) return;
  clock.unsampled.add(window_, clock.counted_until, time);
  clock.times[ThreadState::Running] += window_.overlap(clock.counted_until, time);
  clock.counted_until = time;
}

void SwitchClock::begin_wait(uint64_t time, Clock& clock, session::Batch& batch) {
  run_until(time, clock, batch);
  if (clock.running) {
    clock.last_running = copy_of(clock.running->sample);
    describer_.emit(*std::exchange(clock.running, std::nullopt), kWhileRunning, batch);
  }
  clock.open = {.start = clock.counted_until};
}

void SwitchClock::end_wait(uint64_t time, Clock& clock, session::Batch& batch) {
  OpenWait open = *std::exchange(clock.open, std::nullopt);
  const auto stand_in = [&](const Wait& wait) { return describer_.stand_in(*clock.thread, open.cpu, wait); };
  const uint64_t end = std::max(time, open.start);
  if (open.is_left_out) {
    clock.times[open.wait.state] += window_.overlap(std::exchange(clock.counted_until, end), end);
    return;
  }
  const uint64_t woken = open.woken != 0 ? std::clamp(open.woken, open.start, end) : end;
  const Wait runnable = wait_for_cpu(ThreadState::Runnable, open.wait.stack);
  std::optional<session::MadeSample> second;
  if (woken != end) second = open.sample ? copy_of(*open.sample) : stand_in(runnable);
  emit_part(open.sample ? std::move(*open.sample) : stand_in(open.wait), open.wait, woken, clock, batch);
  if (second) emit_part(std::move(*second), runnable, end, clock, batch);
}

void SwitchClock::emit_part(session::MadeSample sample, const Wait& wait, uint64_t end, Clock& clock,
                            session::Batch& batch) {
  sample.values.time = std::exchange(clock.counted_until, end);
  Interval part{std::move(sample)};
  part.length.add(window_, part.sample.values.time, end);
  clock.times[wait.state] += part.length.nanoseconds;
  describer_.emit(std::move(part), wait, batch);
}

void SwitchClock::end_thread(uint64_t time, Clock& clock, session::Batch& batch) {
  if (const auto task = tasks_.find(clock.thread->tid);
      task != tasks_.end() && task->second == clock.thread->task->index)
    tasks_.erase(task);
  if (!clock.is_measured) return;
  run_until(time, clock, batch);
  if (events_.is_wall && !clock.running && clock.unsampled.nanoseconds != 0) {
    clock.running = {clock.last_running ? std::move(*clock.last_running)
                                        : describer_.stand_in(*clock.thread, -1, kWhileRunning)};
    clock.running->sample.values.time = clock.counted_until;
  }
  if (clock.running) {
    clock.running->length += clock.unsampled;
    describer_.emit(std::move(*clock.running), kWhileRunning, batch);
  }
  const session::Thread& thread = *clock.thread;
  batch.attach<BatchWaits>().ended_threads.push_back({thread.task, thread.pid, thread.comm, clock.times.by_state});
}

void SwitchClock::take_time_mark(const session::Item& item) {
  if (item.time == 0 || perfdata::parse_lost(item.record).count != 0) return;
  (item.event->index == events_.short_waits ? last_mark_ : closing_mark_) = item.time;
}

// With --off-cpu-thresh, the recorder tells of an open wait only once it is old. So if the recording is cut off, a
// thread that has been silent since then may have been running or waiting.
uint64_t SwitchClock::time_of_last_certainty() const {
  const bool is_closed = closing_mark_ != 0 || (last_mark_ == 0 && !is_cut_off(query_.recording()));
  if (events_.short_waits == OffCpuEvents::kNone || is_closed) return latest_time_;
  return last_mark_ - std::min(last_mark_, query_.header().events[events_.short_waits].attr.config1);
}

void SwitchClock::finish(session::Batch& batch) {
  const uint64_t certain_until = time_of_last_certainty();
  uint64_t most_left_out = 0;
  for (auto& [task, clock] : clocks_) {
    const uint64_t end = clock.open ? latest_time_ : std::max(clock.last_seen, certain_until);
    if (clock.is_measured) most_left_out = std::max(most_left_out, window_.overlap(end, latest_time_));
    end_thread(end, clock, batch);
  }
  if (most_left_out == 0) return;
  query_.diagnostics().warn(
      fmt::format("the recording was cut off before it told whether some threads ran or waited; up to {:.0f} ms at "
                  "their ends are left out",
                  std::ceil(static_cast<double>(most_left_out) / 1e6)));
}

}  // namespace perfly::samples
