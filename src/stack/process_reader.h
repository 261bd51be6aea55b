// Reads the threads of one process.
//
//     asleep      /proc tells its call and where its stack is. The copy counts if it has not run meanwhile.
//     running     A perf event samples it. If that may not be or is not enough, it is stopped for the copy once that is
//                 harmless. So is a sleeper whose stack needs more registers, if it would not notice.
//
// The copies are unwound as the recorder unwinds its samples, with the same runtimes.
#pragma once

#include <mutex>
#include <set>

#include "record/unwinding/user_stacks.h"
#include "stack/call_reader.h"
#include "stack/frame_names.h"
#include "stack/stop_watcher.h"
#include "stack/take_snapshot.h"

namespace perfly::stack {

// What all the processes of a snapshot have in common, so that a binary is read once.
struct SharedReaders {
  SharedReaders(const SnapshotOptions& options, syscalls::MachineTables& call_tables, Diagnostics& notes)
      : diagnostics(notes),
        tables(call_tables),
        runtimes(notes, true, nullptr),
        processes(runtimes, {.demangle = options.demangle}),
        stacks(notes),
        calls(options.string_size),
        names(options.inlined) {}

  Diagnostics& diagnostics;
  syscalls::MachineTables& tables;
  record::RuntimeSet runtimes;
  record::ProcessTable processes;
  record::UserStacks stacks;
  CallReader calls;
  FrameNames names;
};

class ProcessReader {
 public:
  ProcessReader(Pid pid, const std::set<Tid>& tids, SharedReaders& shared);

  Pid pid() const { return pid_; }
  // The first thread may have ended before the others.
  Tid living_thread() const { return living_thread_; }
  bool may_trace() const { return may_trace_; }

  void read_threads();
  // Those that had not gone, with their frames and what they wait for.
  std::vector<Thread> name_threads();
  std::optional<Wait> find_wait_again(const Thread& thread);

 private:
  // Most stacks fit, and copying it takes microseconds.
  static constexpr uint64_t kFirstCopySize = 32 << 10;

  struct Sighting {
    Thread thread;
    Tid own_id = Tid::None;
    Pid tracer = Pid::None;
    bool has_gone = false;
    bool was_sampled = false;
    SeenSleeps sleeps;
    uint64_t copy_size = kFirstCopySize;
    std::vector<capture::KernelFrame> kernel_frames;
    std::vector<unwind::StackFrame> user_frames;
  };

  void read_mappings();
  bool read_status(Sighting& sighting) const;
  // Gives those that are not as good as they can get.
  std::vector<Sighting*> read_sleepers(std::span<Sighting* const> sightings);
  // These four give whether the sighting is as good as it can get.
  bool read_sleeper(Sighting& sighting);
  bool read_sample(Sighting& sighting, const record::UserSnapshot& user);
  bool is_complete_without_stop(const Sighting& sighting) const;
  bool unwind(Sighting& sighting, const record::UserSnapshot& user, uint64_t time);
  void read_kernel_frames(Sighting& sighting) const;
  void copy_user_space(Sighting& sighting, const capture::RestingPoint& point, record::UserSnapshot& user);
  // These two give those that need another look.
  std::vector<Sighting*> read_restless(std::span<Sighting* const> sightings);
  std::vector<Sighting*> read_by_stopping(std::span<Sighting* const> sightings);
  void tell_of_missing_stack(const Sighting& sighting) const;

  std::optional<Wait> find_wait(const syscalls::Call& call, const Thread& thread);
  void identify_owner(Wait& wait);

  Pid pid_;
  SharedReaders& shared_;
  std::mutex unwinding_;  // guards `shared_` and `process_` while sleepers are read side by side
  std::vector<Sighting> sightings_;
  Tid living_thread_;
  bool may_trace_ = false;
  bool is_32_bit_ = false;
  bool shares_our_ids_ = true;
  const syscalls::Tables* tables_ = nullptr;
  record::ProcessTable::Process* process_ = nullptr;  // null if its memory cannot be read
  std::map<Tid, Tid> tids_by_own_id_;                 // in another pid namespace
};

}  // namespace perfly::stack
