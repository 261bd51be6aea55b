// Copies the perf maps and jitdumps of the sampled processes into records, round by round as they grow. So they outlive
// their process, its container and the next holder of its pid, and a reader of the stream has the names at once.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <list>
#include <string>

#include "base/diagnostics.h"
#include "record/jit_process.h"
#include "record/recording_clock.h"

namespace perfly::record {

class JitCollector {
 public:
  JitCollector(const RecordingClock& clock, Diagnostics& diagnostics) : clock_(clock), diagnostics_(diagnostics) {}

  // These take the records of a round in order of time. The mapping is a jitdump's, or executable and not a binary's.
  void add_mapping(const perfdata::MmapRecord& mapping, uint64_t time, Pid parent);
  void add_fork(Pid pid, Pid parent, uint64_t time);
  void add_exec(Pid pid, uint64_t time);
  void add_exit(Pid pid);
  void add_sample(Pid pid) {
    Pid& recent = recent_pids_[static_cast<uint32_t>(raw(pid)) % recent_pids_.size()];
    if (recent != pid) want(recent = pid);
  }

  // Records of what has been written meanwhile, as much as can be read without holding up the ring buffers. They must
  // come before the marker of the next round.
  std::string read_round() { return read(false, {}); }
  // Once the recording is over. Call it until it gives nothing.
  std::string read_rest() { return read(true, {}); }
  // For a reader that names each sample at once: all that there is. See JitProcess::name_new_code_from.
  std::string read_live_round(uint64_t end_of_last_round) { return read(false, end_of_last_round); }
  uint64_t bytes_of_ended_processes() const { return copied_of_ended_; }

 private:
  struct Followed {
    Pid pid;
    JitProcess process;
    uint64_t first_mapping = 0;
    uint64_t last_mapping = 0;
    uint64_t copied = 0;
    bool may_have_ended = false;
    bool is_replaced = false;  // by an exec, or by another process
  };

  void want(Pid pid);
  Followed& follow(Pid pid, uint64_t time);
  void follow_children();
  std::string read(bool is_last, std::optional<uint64_t> live_since);

  const RecordingClock& clock_;
  Diagnostics& diagnostics_;
  uint64_t last_read_ = 0;
  uint64_t copied_ = 0;
  uint64_t copied_of_ended_ = 0;
  std::list<Followed> followed_;
  absl::flat_hash_map<Pid, Followed*> current_;
  absl::flat_hash_map<Pid, uint64_t> taken_since_;   // for a pid whose earlier program was followed
  absl::flat_hash_map<Pid, Pid> forked_from_;        // until it executes a program of its own
  absl::flat_hash_map<Pid, uint64_t> new_children_;  // with the times of their forks
  absl::flat_hash_set<Pid> wanted_;
  std::array<Pid, 256> recent_pids_{};
};

}  // namespace perfly::record
