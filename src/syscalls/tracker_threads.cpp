// The Tracker's threads and processes: what each inherits, shares and leaves behind.
#include "perfdata/side_band.h"
#include "syscalls/kernel_constants.h"
#include "syscalls/tracker.h"

namespace perfly::syscalls {

std::shared_ptr<Tracker::Process> Tracker::process_of(Pid pid) {
  std::shared_ptr<Process>& process = processes_[pid];
  if (!process)
    process = std::make_shared<Process>(options_.live ? options_.live->surroundings_of(pid) : Surroundings());
  return process;
}

Tracker::ThreadState& Tracker::find_state(const session::Thread& thread) {
  ThreadState& state = threads_[thread.tid];
  if (!state.process) {
    state.process = process_of(thread.pid);
    auto apart = state.process->apart.extract(thread.tid);
    state.files = apart ? apart.mapped() : state.process->files;
    if (state.process->forks_elsewhere) state.ids_of_children = std::make_shared<PidNamespace>();
  }
  recent_task_ = thread.task;
  recent_state_ = &state;
  return state;
}

void Tracker::note_thread(const session::Thread& thread) {
  state_of(thread);
  if (options_.labels) names_.note(thread);
}

void Tracker::forget_thread(Tid tid) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  abandon(found->second);
  threads_.erase(found);
  recent_task_ = nullptr;
}

void Tracker::take_fork(const session::Item& item) {
  const session::Thread& thread = *item.thread;
  if ((item.record.misc & perfdata::misc_bit::kForkSynthesized) != 0) return note_thread(thread);
  const perfdata::TaskRecord fork = perfdata::parse_task(item.record);
  const bool is_thread = fork.pid == fork.parent_pid;
  if (is_thread && !sees_new_threads_) names_descriptors_ = false;
  forget_thread(fork.tid);

  const std::shared_ptr<Process> parent = process_of(fork.parent_pid);
  OpenFiles files = parent->files;
  std::shared_ptr<PidNamespace> ids = parent->ids;
  std::optional<uint64_t> flags;
  if (const auto found = threads_.find(fork.parent_tid); found != threads_.end()) {
    ThreadState& caller = found->second;
    files = caller.files;
    if (caller.ids_of_children) ids = caller.ids_of_children;
    if (options_.labels && caller.observed_by != 0 && caller.step.call.signature->effect == Effect::Clone) {
      caller.step.call.notes = caller.notes;
      caller.last_child = fork.tid;
      flags = clone_flags_of(caller.step.call);
    }
  }
  files = files.cloned(flags.value_or(is_thread ? kernel::kCloneFiles | kernel::kCloneFilesystem : 0));
  if (!is_thread) {
    const bool has_own_ids = !flags || (*flags & kernel::kCloneNewPids) != 0;
    if (has_own_ids) ids = std::make_shared<PidNamespace>();
    const auto child = std::make_shared<Process>(Surroundings{.files = files, .ids = ids});
    child->is_compat = parent->is_compat;
    processes_[fork.pid] = child;
    if (has_own_ids && flags) ids->kind = PidNamespace::Kind::Inner;
  }
  note_thread(thread);
  state_of(thread).files = files;
  // The first process of a namespace is its 1.
  if (!is_thread && ids->kind == PidNamespace::Kind::Inner && ids->members.empty()) names_.learn(ids, 1, fork.tid);
}

// A thread that executes a program takes its leader's id, and returns under that.
void Tracker::adopt_exec(ThreadState& state) {
  const auto caller = threads_.find(state.process->executing);
  if (caller == threads_.end() || &caller->second == &state || caller->second.observed_by == 0) return;
  if (unshown_ == &caller->second || unshown_ == &state) unshown_ = nullptr;
  state = std::move(caller->second);
  threads_.erase(caller);
}

void Tracker::take_exec(const session::Thread& thread) {
  ThreadState& state = state_of(thread);
  adopt_exec(state);
  state.files.close_for_exec();
  Process& process = *state.process;
  process.files = state.files;
  process.executing = Tid::None;
  process.ended_leader = nullptr;
  process.fate = {};
}

void Tracker::take_thread_exit(const session::Item& item) {
  const session::Thread& thread = *item.thread;
  std::optional<Step> death = state_of(thread).death;
  Process& process = *state_of(thread).process;
  const bool is_current = processes_.contains(thread.pid) && processes_[thread.pid].get() == &process;
  forget_thread(thread.tid);
  if (death) {
    death->call.entry_time = item.time;
    show_death(*death);
  }
  if (!is_current) return;
  if (thread.tid == main_thread_of(thread.pid)) {
    process.ended_leader = thread.task;
  } else {
    steps_->ended.push_back(thread.task);
  }
  if (process.ended_leader == nullptr || processes_[thread.pid].use_count() > 1) return;
  steps_->ended.push_back(process.ended_leader);
  processes_.erase(thread.pid);
}

void Tracker::take_effect_of_entry(ThreadState& state) const {
  const Call& call = state.step.call;
  switch (call.signature->effect) {
    case Effect::Close:
      if (options_.labels) state.files.close(static_cast<int32_t>(call.registers[0]));
      return;
    case Effect::Clone:
      state.last_child = Tid::None;
      return;
    case Effect::Exec:
      state.process->executing = state.step.tid;
      return;
    case Effect::Exit:
      if (call.signature->name == "exit_group") state.process->fate.is_exiting = true;
      return;
    default:
      return;
  }
}

void Tracker::take_effect_of_exit(ThreadState& state) {
  Call& call = state.step.call;
  const Effect effect = call.signature->effect;
  if (effect == Effect::Exec && state.process->executing == state.step.tid) state.process->executing = Tid::None;
  if (!options_.labels || !call.has_entry || !call.has_result) return;
  call.notes = state.notes;
  state.files.apply(call);
  if (call.error() != 0 || call.was_refused) return;

  const auto result = static_cast<int32_t>(call.result);
  if (effect == Effect::OwnId) {
    names_.learn(state.process->ids, result, state.step.tid);
  } else if (effect == Effect::Clone && state.last_child != Tid::None && result > 0) {
    names_.learn(state.process->ids, result, state.last_child);
  } else if (effect == Effect::Unshare && (call.registers[0] & kernel::kCloneNewPids) != 0) {
    state.ids_of_children = std::make_shared<PidNamespace>(PidNamespace{PidNamespace::Kind::Inner});
  } else if (effect == Effect::EnterNamespace) {
    const auto kinds = static_cast<uint32_t>(call.registers[1]);  // 0 for any
    if (kinds == 0 || (kinds & kernel::kCloneNewPids) != 0) state.ids_of_children = std::make_shared<PidNamespace>();
  }
}

}  // namespace perfly::syscalls
