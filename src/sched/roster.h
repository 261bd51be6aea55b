// The threads that scheduler events speak of. They go by the tids and names in the tracepoints' fields, which are
// right even for threads that the recorder did not follow or could not see; COMM and FORK records only add detail.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>

#include "base/bytes.h"
#include "sched/observer.h"

namespace perfly::sched {

// One life of a tid, and where the tracker has got to with it.
struct ThreadLife {
  const Thread* thread = nullptr;
  std::array<uint8_t, 16> comm_field{};  // as last seen, to notice a new name cheaply

  uint64_t since = 0;  // when `activity` began
  Activity activity = Activity::Unknown;
  bool has_begun = false;
  bool has_run = false;
  bool is_dead = false;
  bool is_followed = false;   // it was seen to be born or to leave a CPU, so its events are recorded
  bool has_vanished = false;  // it took a CPU and was not seen to leave
  int32_t cpu = -1;           // while Running
  const TaskState* state = nullptr;
  const Thread* waker = nullptr;

  uint64_t last_left = 0;
  uint64_t became_ready = 0;
  const TaskState* last_left_with = nullptr;
  uint64_t woken_while_running = 0;
  const Thread* early_waker = nullptr;
};

class Roster {
 public:
  // `comm` is the event's field for the thread's name, or empty to leave the name as it is.
  ThreadLife& find(Tid tid, Bytes comm) {
    const auto found = by_tid_.find(tid);
    if (found == by_tid_.end()) return add(tid, comm);
    return comm.empty() || has_comm(*found->second, comm) ? *found->second : renamed(*found->second, comm);
  }
  bool knows(Tid tid) const { return by_tid_.contains(tid); }
  // A new life, even if the tid had one.
  ThreadLife& add(Tid tid, Bytes comm);
  ThreadLife& add_idle(int32_t cpu);

  void note_name(Pid pid, Tid tid, std::string_view name);
  void note_fork(Pid pid, Tid tid, Tid parent);
  void set_pid(ThreadLife& life, Pid pid);
  // For a recording from inside a pid namespace, whose records number threads differently from its tracepoints.
  void distrust_records();
  bool trusts_records() const { return trusts_records_; }

  // By Thread::index.
  std::deque<ThreadLife>& lives() { return lives_; }
  const std::deque<ThreadLife>& lives() const { return lives_; }

 private:
  struct Details {
    Pid pid = Pid::None;
    Tid parent = Tid::None;
    std::string name;
  };

  static bool has_comm(const ThreadLife& life, Bytes comm) {
    return comm.size() == life.comm_field.size() && std::memcmp(comm.data(), life.comm_field.data(), 16) == 0;
  }
  ThreadLife& renamed(ThreadLife& life, Bytes comm);
  void set_comm(Thread& thread, std::string_view comm) const;
  Thread& revise(ThreadLife& life);
  ThreadLife* living(Tid tid);

  absl::flat_hash_map<Tid, ThreadLife*> by_tid_;
  absl::flat_hash_map<Tid, Details> details_;
  std::deque<ThreadLife> lives_;
  std::deque<Thread> threads_;
  bool trusts_records_ = true;
};

}  // namespace perfly::sched
