#include "sched/roster.h"

#include <algorithm>

namespace perfly::sched {

CommPattern::CommPattern(std::string_view name) {
  if (name.size() > sizeof words_) return;
  words_ = {};
  std::memcpy(words_.data(), name.data(), name.size());
  std::memset(masks_.data(), 0xff, std::min(name.size() + 1, sizeof masks_));
}

Thread& Roster::revise(ThreadLife& life) {
  Thread& thread = life.thread != nullptr ? threads_.emplace_back(*life.thread) : threads_.emplace_back();
  thread.serial = threads_.size() - 1;
  life.thread = &thread;
  return thread;
}

// /proc knows a kernel thread's whole name, of which tracepoints hold only the start.
void Roster::set_comm(Thread& thread, std::string_view comm) const {
  const auto details = details_.find(thread.tid);
  const bool is_longer = details != details_.end() && details->second.name.starts_with(comm);
  thread.name = is_longer ? details->second.name : comm;
  if (thread.name.empty()) thread.name = ":" + std::to_string(raw(thread.tid));
  thread.comm = comm.empty() ? thread.name : comm;
}

ThreadLife& Roster::add(Tid tid, Bytes comm) {
  ThreadLife& life = lives_.emplace_back();
  Thread& thread = revise(life);
  thread.index = lives_.size() - 1;
  thread.tid = life.tid = tid;
  if (const auto details = details_.find(tid); details != details_.end()) {
    thread.pid = details->second.pid;
    thread.parent = details->second.parent;
  }
  set_comm(thread, until_nul(comm));
  by_tid_[tid] = recent(tid) = &life;
  return life;
}

ThreadLife& Roster::add_idle(int32_t cpu) {
  ThreadLife& life = lives_.emplace_back();
  Thread& thread = revise(life);
  thread.index = lives_.size() - 1;
  thread.pid = Pid{0};
  thread.name = "swapper";
  thread.comm = "swapper/" + std::to_string(cpu);
  return life;
}

ThreadLife& Roster::look_up(Tid tid, Bytes comm) {
  const auto found = by_tid_.find(tid);
  if (found == by_tid_.end()) return add(tid, comm);
  ThreadLife& life = *(recent(tid) = found->second);
  const std::string_view text = until_nul(comm);
  if (text != life.thread->comm && !text.empty()) {
    if (life.is_dead) return add(tid, comm);
    set_comm(revise(life), text);
  }
  life.comm = CommPattern(life.thread->comm);
  return life;
}

ThreadLife* Roster::living(Tid tid) {
  const auto found = by_tid_.find(tid);
  return found != by_tid_.end() && !found->second->is_dead ? found->second : nullptr;
}

void Roster::note_name(Pid pid, Tid tid, std::string_view name) {
  if (!trusts_records_) return;
  details_[tid].pid = pid;
  details_[tid].name = name;
  if (ThreadLife* life = living(tid); life != nullptr && life->thread->name != name) {
    set_comm(revise(*life), name);
    life->comm = {};
  }
}

void Roster::note_fork(Pid pid, Tid tid, Tid parent) {
  if (!trusts_records_) return;
  if (living(tid) == nullptr && by_tid_.erase(tid) > 0) {
    details_.erase(tid);
    recent(tid) = nullptr;
  }
  details_[tid].pid = pid;
  details_[tid].parent = parent;
  if (ThreadLife* life = living(tid); life != nullptr && !life->has_run) {
    Thread& thread = revise(*life);
    thread.pid = pid;
    thread.parent = parent;
  }
}

void Roster::set_pid(ThreadLife& life, Pid pid) { revise(life).pid = pid; }

void Roster::distrust_records() {
  trusts_records_ = false;
  details_.clear();
  for (ThreadLife& life : lives_) {
    if (life.thread->is_idle()) continue;
    Thread& thread = revise(life);
    thread.pid = Pid::None;
    thread.parent = Tid::None;
    thread.name = thread.comm;
  }
}

}  // namespace perfly::sched
