// Which of its thread's programs an operation belongs to, in a trace without times. Nothing in such a trace marks an
// exec, but it lies somewhere between the last address that only the old program has as code and the first that only
// the new one has. What runs in between gets only the names that both would give it:
//
//     code of     old   both   old   kernel   both   new   both
//     counts for  old   old    old   ?        ?      new   new
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <span>
#include <vector>

#include "itrace/running_threads.h"

namespace perfly::itrace::spe {

class EarlierPrograms {
 public:
  // One thread's way through its programs, in one buffer. Its operations there are numbered from 1.
  struct Course {
    uint64_t foreseen = 0, taken = 0;
    std::vector<uint64_t> last_within;  // for each program, the last operation that can be of no later one
    size_t first_program = 0;           // the earliest that the next can be of
  };
  using Courses = absl::flat_hash_map<const session::Task*, Course>;

  // For each record, before `threads` has it.
  void note(const session::Item& record, RunningThreads& threads);
  bool empty() const { return programs_.empty(); }

  // Each of a buffer's operations is given to this first, and then, when all have been, to `thread_at`.
  void foresee(const ThreadPtr& latest, Address pc, Courses& courses) const;
  // The thread as it was for the operation. The reference holds until the next call.
  const ThreadPtr& thread_at(const ThreadPtr& latest, Address pc, Courses& courses);
  const ThreadPtr& thread_at(ThreadPtr&& latest, Address pc, Courses& courses) = delete;
  // Whether some operation could have been of several programs.
  bool has_been_unsure() const { return !unsure_.empty(); }

 private:
  // What a program has mapped itself: a thread's own space keeps the old mappings after an exec. Null for the first.
  using OwnCode = std::shared_ptr<session::AddressSpace>;

  struct Programs {
    std::vector<ThreadPtr> earlier;  // the thread as it was just before each exec of its process
    std::vector<OwnCode> code;       // one more than those, unless another thread's exec has ended it

    size_t size() const { return code.size(); }
    const ThreadPtr& at(size_t index, const ThreadPtr& latest) const {
      return index < earlier.size() ? earlier[index] : latest;
    }
    const ThreadPtr& at(size_t index, ThreadPtr&& latest) const = delete;
    bool has_code(size_t index, const ThreadPtr& latest, Address pc) const;
  };
  struct Process {
    absl::flat_hash_set<Tid> threads;
    OwnCode code;
  };

  void note_exec(const session::Thread& thread, Process& process, RunningThreads& threads);
  const ThreadPtr& common_part(std::span<const ThreadPtr* const> candidates, Address pc);

  absl::flat_hash_map<const session::Task*, Programs> programs_;
  absl::flat_hash_map<Pid, Process> processes_;
  // By the first candidate, and whether all have its name, and its code.
  absl::flat_hash_map<std::tuple<ThreadPtr, bool, bool>, ThreadPtr> unsure_;
  std::vector<const ThreadPtr*> candidates_;
};

}  // namespace perfly::itrace::spe
