#include "stack/process_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <thread>

#include "base/folder.h"
#include "base/parallel.h"
#include "capture/sampling/synthesizer.h"
#include "record/unwinding/still_thread.h"
#include "session/variable_names.h"
#include "stack/file_locks.h"
#include "stack/futex_waits.h"
#include "stack/thread_holder.h"
#include "stack/thread_sampler.h"

namespace perfly::stack {
namespace {

// A thread wakes for each piece of a transfer, but its stack stays as it is until the call returns.
bool is_still_at(Tid tid, const capture::RestingPoint& point) {
  constexpr int kMostLooks = 8;
  for (int looks = 0; looks < kMostLooks; ++looks) {
    if (const std::optional<capture::RestingPoint> now = capture::read_resting_point(tid))
      return now->call == point.call && now->stack_pointer == point.stack_pointer && now->pc == point.pc;
  }
  return false;
}

}  // namespace

ProcessReader::ProcessReader(Pid pid, const std::set<Tid>& tids, SharedReaders& shared)
    : pid_(pid), shared_(shared), living_thread_(*tids.begin()) {
  for (const Tid tid : tids) {
    Thread& thread = sightings_.emplace_back().thread;
    thread.pid = pid;
    thread.tid = tid;
  }
  const auto living = std::ranges::find_if(
      sightings_, [&](Sighting& sighting) { return read_status(sighting) && sighting.thread.state != 'Z'; });
  if (living != sightings_.end()) {
    living_thread_ = living->thread.tid;
    shares_our_ids_ = living->own_id == living_thread_;
  }
  may_trace_ = living == sightings_.end() || capture::may_trace(living_thread_);
  is_32_bit_ = sizeof(void*) == 8 && capture::runs_32_bit_program(living_thread_);
  tables_ = is_32_bit_ ? &shared.tables.compat() : &shared.tables.native();
  if (may_trace_) read_mappings();
}

void ProcessReader::read_mappings() {
  capture::Synthesizer synthesizer({}, false);
  const Tid only_thread[] = {living_thread_};
  synthesizer.process(pid_, only_thread);
  const std::string records = synthesizer.take();
  for (size_t at = 0; at < records.size();) {
    const auto record = perfdata::Record::at(as_bytes(records).data() + at, kHostOrder);
    shared_.processes.apply(record, 0);
    at += record.size;
  }
  process_ = shared_.processes.find(pid_);
}

bool ProcessReader::read_status(Sighting& sighting) const {
  std::optional<capture::ThreadStatus> status = capture::read_thread_status(sighting.thread.tid);
  sighting.has_gone = !status;
  if (!status) return false;
  sighting.thread.comm = std::move(status->name);
  sighting.thread.state = status->state;
  sighting.own_id = status->own_id;
  sighting.tracer = status->tracer;
  return true;
}

void ProcessReader::read_threads() {
  // A JVM's code is read after the stops, and must not be much younger than they are.
  constexpr size_t kStoppedInOneGo = 64;
  constexpr int kRounds = 6;
  std::vector<Sighting*> unread;
  unread.reserve(sightings_.size());
  for (Sighting& sighting : sightings_) unread.push_back(&sighting);
  for (int round = 0; round < kRounds && !unread.empty(); ++round) {
    unread = read_sleepers(unread);
    std::vector<Sighting*> left;
    for (size_t at = 0; at < unread.size(); at += kStoppedInOneGo) {
      const auto some = std::span(unread).subspan(at, std::min(kStoppedInOneGo, unread.size() - at));
      std::ranges::copy(read_restless(some), std::back_inserter(left));
    }
    unread = std::move(left);
  }
}

// Most of the time goes to the kernel's writing of /proc's files, which it can do on several CPUs.
std::vector<ProcessReader::Sighting*> ProcessReader::read_sleepers(std::span<Sighting* const> sightings) {
  constexpr size_t kLeastForEachReader = 64, kMostReaders = 4;
  const size_t readers = std::min({sightings.size() / kLeastForEachReader + 1, kMostReaders, size_t{available_cpus()}});
  std::vector<Sighting*> left(sightings.size());
  parallel_for(sightings.size(), readers,
               [&](size_t index) { left[index] = read_sleeper(*sightings[index]) ? nullptr : sightings[index]; });
  std::erase(left, nullptr);
  return left;
}

void ProcessReader::read_kernel_frames(Sighting& sighting) const {
  sighting.kernel_frames = capture::read_kernel_stack(sighting.thread.tid);
  if (!sighting.kernel_frames.empty()) return;
  if (std::string function = capture::read_wait_channel(sighting.thread.tid); !function.empty())
    sighting.kernel_frames.push_back({std::move(function)});
}

void ProcessReader::copy_user_space(Sighting& sighting, const capture::RestingPoint& point,
                                    record::UserSnapshot& user) {
  Thread& thread = sighting.thread;
  thread.call.reset();
  thread.notes.clear();
  if (point.call) shared_.calls.read_call(*point.call, *tables_, thread);
  if (point.pc != 0)
    record::copy_still_stack(thread.tid, point.stack_pointer, sighting.copy_size, process_->runtimes, user);
}

bool ProcessReader::read_sleeper(Sighting& sighting) {
  // A thread that keeps waking is as good as running.
  constexpr int kMostWakeups = 4;
  const Tid tid = sighting.thread.tid;
  const capture::RunCounter counter(tid);
  for (int wakeups = 0; wakeups < kMostWakeups;) {
    const uint64_t runs = counter.read();
    if (!read_status(sighting) || sighting.thread.state == 'Z') return true;
    sighting.kernel_frames.clear();
    if (sighting.thread.state == 'R') return process_ == nullptr;
    const std::optional<capture::RestingPoint> point = capture::read_resting_point(tid);
    read_kernel_frames(sighting);
    if (process_ == nullptr) return true;

    record::UserSnapshot user = record::resting_registers(point.value_or(capture::RestingPoint{}), is_32_bit_);
    const std::lock_guard lock(unwinding_);
    if (point) copy_user_space(sighting, *point, user);
    const uint64_t time = shared_.runtimes.now();
    const bool transfers = point && sighting.thread.call && is_cut_short_by_stop(*sighting.thread.call);
    if (point) ++(transfers ? sighting.sleeps.in_transfers : sighting.sleeps.in_others);
    if (!point || (counter.read() != runs && !(transfers && is_still_at(tid, *point)))) {
      sighting.thread.call.reset();
      ++wakeups;
    } else if (point->pc == 0) {
      sighting.thread.stack.end = unwind::StackEnd::Whole;  // it has only the kernel's frames
      return true;
    } else if (unwind(sighting, user, time)) {
      shared_.names.expect(process_->space, sighting.user_frames);
      return is_complete_without_stop(sighting);
    }
  }
  sighting.thread.state = 'R';
  sighting.kernel_frames.clear();
  return false;
}

bool ProcessReader::is_complete_without_stop(const Sighting& sighting) const {
  const Thread& thread = sighting.thread;
  const bool would_not_notice =
      thread.state == 'T' || (thread.state == 'S' && thread.call && is_resumed_unnoticed(thread.call->signature->name));
  return thread.stack.end != unwind::StackEnd::NoUnwindInfo || !would_not_notice;
}

bool ProcessReader::unwind(Sighting& sighting, const record::UserSnapshot& user, uint64_t time) {
  constexpr uint64_t kGrowth = 8, kLargestCopy = 16 << 20;
  perfdata::Sample sample;
  sample.pid = pid_;
  sample.tid = sighting.thread.tid;
  sample.time = time;
  sample.mode = perfdata::CpuMode::User;
  record::UserChain chain;
  shared_.stacks.unwind(sample, user, *process_, chain);
  const record::UserStack& stack = shared_.stacks.last_stack();
  sighting.user_frames = stack.frames;
  sighting.thread.stack.end = stack.end;
  const bool may_go_on = user.stack.size() == sighting.copy_size && sighting.copy_size < kLargestCopy;
  // A frame of unknown size may end beyond the copy too.
  const bool wants_more = stack.end == unwind::StackEnd::CopyTooShort ||
                          (stack.end == unwind::StackEnd::NoUnwindInfo && sighting.copy_size == kFirstCopySize);
  if (!may_go_on || !wants_more) return true;
  sighting.copy_size *= kGrowth;
  return false;
}

bool ProcessReader::read_sample(Sighting& sighting, const record::UserSnapshot& user) {
  sighting.was_sampled = true;
  sighting.thread.state = 'R';
  sighting.thread.call.reset();
  sighting.kernel_frames.clear();
  unwind(sighting, user, shared_.runtimes.now());
  return sighting.thread.stack.end != unwind::StackEnd::CopyTooShort;
}

std::vector<ProcessReader::Sighting*> ProcessReader::read_restless(std::span<Sighting* const> sightings) {
  struct Watched {
    Sighting* sighting;
    StopWatcher watcher;
    std::optional<ThreadSampler> sampler = {};
  };
  // A runtime's first look lists all its threads, which no stopped thread should have to wait for.
  process_->runtimes.read_still_thread(living_thread_, {});
  // Nor should one wait for a CPU that is loading names.
  shared_.names.finish_loading();
  std::list<Watched> watched;
  for (Sighting* sighting : sightings) {
    Watched& each = watched.emplace_back(Watched{sighting, StopWatcher(sighting->thread.tid)});
    // A runtime's frames lie outside the stack, and can be read only while their thread is still.
    if (sighting->thread.state == 'R' && !sighting->was_sampled && process_->runtimes.empty())
      each.sampler.emplace(sighting->thread.tid);
  }

  std::vector<Sighting*> to_stop, left;
  const auto takes_sample = [this](Watched& each) {
    const std::optional<record::UserSnapshot> user = each.sampler ? each.sampler->take() : std::nullopt;
    if (user) each.sampler.reset();
    return user && read_sample(*each.sighting, *user);
  };
  const auto is_settled = [&](Watched& each) {
    Sighting* const sighting = each.sighting;
    if (takes_sample(each) || read_sleeper(*sighting)) return true;
    using enum StopWatcher::Verdict;
    const StopWatcher::Verdict verdict = sighting->thread.state == 'R' ? each.watcher.look(sighting->sleeps) : Stop;
    // On a busy machine, all the running that the watcher has seen may have come since the look at the sampler.
    if (verdict != Wait && takes_sample(each)) return true;
    if (verdict == Stop) to_stop.push_back(sighting);
    if (verdict == Leave && sighting->user_frames.empty()) tell_of_missing_stack(*sighting);
    return verdict != Wait;
  };
  while (true) {
    watched.remove_if(is_settled);
    if (!to_stop.empty()) std::ranges::copy(read_by_stopping(std::exchange(to_stop, {})), std::back_inserter(left));
    if (watched.empty()) return left;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

std::vector<ProcessReader::Sighting*> ProcessReader::read_by_stopping(std::span<Sighting* const> sightings) {
  std::vector<Tid> tids;
  for (const Sighting* sighting : sightings) tids.push_back(sighting->thread.tid);
  std::vector<std::pair<record::UserSnapshot, uint64_t>> copies(tids.size());
  const auto held = hold_each(tids, [&](size_t index, HeldThread thread) {
    copy_user_space(*sightings[index], thread.point, thread.registers);
    copies[index] = {std::move(thread.registers), shared_.runtimes.now()};
  });

  std::vector<Sighting*> left;
  for (size_t index = 0; index < tids.size(); ++index) {
    Sighting& sighting = *sightings[index];
    if (held[index]) {
      sighting.thread.held = std::max(*held[index], sighting.thread.held.value_or(0));
      if (!unwind(sighting, copies[index].first, copies[index].second)) left.push_back(&sighting);
    } else if (!read_sleeper(sighting) && sighting.user_frames.empty()) {
      tell_of_missing_stack(sighting);
    }
  }
  return left;
}

void ProcessReader::tell_of_missing_stack(const Sighting& sighting) const {
  if (sighting.tracer != Pid::None) {
    shared_.diagnostics.note(fmt::format("the running threads of process {} have no stack, because {} ({}) traces them",
                                         raw(pid_), capture::thread_name(main_thread_of(sighting.tracer)),
                                         raw(sighting.tracer)));
  } else {
    shared_.diagnostics.note(
        fmt::format("thread {} has no stack, because it is running and could not be stopped without harm; try "
                    "`perfly record -g -t {}`",
                    raw(sighting.thread.tid), raw(sighting.thread.tid)));
  }
}

std::vector<Thread> ProcessReader::name_threads() {
  std::string named_code;
  shared_.runtimes.move_names_to(named_code);
  shared_.names.learn(named_code);
  std::vector<Thread> threads;
  for (Sighting& sighting : sightings_) {
    if (sighting.has_gone) continue;
    Thread& thread = sighting.thread;
    shared_.names.add_kernel_frames(sighting.kernel_frames, thread.stack);
    if (process_ != nullptr) shared_.names.add_user_frames(pid_, process_->space, sighting.user_frames, thread.stack);
    if (thread.call) {
      shared_.calls.add_labels(thread, shares_our_ids_);
      thread.wait = find_wait(*thread.call, thread);
    }
    threads.push_back(std::move(thread));
  }
  return threads;
}

std::optional<Wait> ProcessReader::find_wait_again(const Thread& thread) {
  const std::optional<capture::RestingPoint> point = capture::read_resting_point(thread.tid);
  return point && point->call ? find_wait(call_behind(*point->call, *tables_, thread.tid), thread) : std::nullopt;
}

std::optional<Wait> ProcessReader::find_wait(const syscalls::Call& call, const Thread& thread) {
  if (waits_for_file_lock(call)) {
    Wait wait{.kind = Wait::Kind::FileLock,
              .name = shared_.calls.descriptors().target_of(thread.tid, static_cast<int32_t>(call.registers[0]))};
    if (const std::optional<Pid> owner = find_file_lock_owner(call, thread)) {
      wait.owner = {main_thread_of(*owner), capture::thread_name(main_thread_of(*owner))};
      wait.owner_has_ended = !capture::read_thread_status(wait.owner->tid);
    }
    return wait;
  }
  std::optional<Wait> wait = read_futex_wait(call, thread);
  if (!wait) return std::nullopt;
  const Tid own_id =
      shares_our_ids_ ? thread.tid : capture::read_thread_status(thread.tid).value_or(capture::ThreadStatus{}).own_id;
  // The JVM wakes a waiter now and then, and goes on waiting for as long as it takes.
  if (const std::optional<record::AwaitedLock> monitor = process_->runtimes.awaited_monitor(own_id)) {
    wait = {.kind = Wait::Kind::Monitor, .address = Address{monitor->address}};
    if (monitor->owner != Tid::None) wait->owner = {monitor->owner};
  }
  wait->name = session::variable_name_at(process_->space, *wait->address);
  if (wait->owner) identify_owner(*wait);
  return wait;
}

void ProcessReader::identify_owner(Wait& wait) {
  Tid tid = wait.owner->tid;
  if (!shares_our_ids_) {
    if (tids_by_own_id_.empty()) {
      for (const int each : list_numbers(fmt::format("/proc/{}/task", raw(pid_)))) {
        if (const auto status = capture::read_thread_status(Tid{each})) tids_by_own_id_[status->own_id] = Tid{each};
      }
    }
    const auto found = tids_by_own_id_.find(tid);
    // It has ended or is in another process, whose id we cannot tell.
    if (found == tids_by_own_id_.end()) return wait.owner.reset();
    tid = found->second;
  }
  // A lock that was held at a fork stays so in the child, which does not have its owner.
  const bool is_elsewhere = wait.is_private && capture::process_of(tid) != pid_;
  const std::optional<capture::ThreadStatus> status = is_elsewhere ? std::nullopt : capture::read_thread_status(tid);
  wait.owner = {tid, status ? status->name : ""};
  wait.owner_has_ended = !status || status->state == 'Z';
}

}  // namespace perfly::stack
