// What sched_switch's prev_state means. The bits differ from kernel to kernel, so the letters, the mask and the mark of
// preemption all come from the print format in the recording. Only the meaning of a letter is built in.
#pragma once

#include <absl/container/node_hash_map.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tracepoint/format.h"

namespace perfly::sched {

enum class StateKind : uint8_t {
  Runnable,   // it gave way without blocking
  Preempted,  // it was made to give way, whatever its letters say
  Sleeping,
  Uninterruptible,
  Idle,  // a kernel thread without work
  Dead,
  Other,  // stopped, traced, parked, or a letter that is not known
};
std::string_view name_of(StateKind kind);

struct TaskState {
  std::string text;  // as the kernel prints it: "S", "D|K", "R+"
  StateKind kind = StateKind::Other;

  bool stays_runnable() const { return kind == StateKind::Runnable || kind == StateKind::Preempted; }
};

class TaskStates {
 public:
  explicit TaskStates(const tracepoint::Format& sched_switch);
  TaskStates(TaskStates&&) = default;

  // Without a table a state is shown as its number, and all but 0 are Other.
  bool has_table() const { return !letters_.empty(); }
  TaskState decode(uint64_t prev_state) const;
  // The same, remembered for as long as this object lives. For one thread at a time.
  const TaskState& operator[](uint64_t prev_state) {
    Recent& recent = recent_[prev_state % recent_.size()];
    if (recent.state == nullptr || recent.number != prev_state) recent = {prev_state, &remember(prev_state)};
    return *recent.state;
  }

 private:
  struct Letter {
    uint64_t bits;
    std::string text;
  };

  struct Recent {
    uint64_t number;
    const TaskState* state;
  };

  const TaskState& remember(uint64_t prev_state);

  std::vector<Letter> letters_;
  uint64_t mask_ = UINT64_MAX;
  std::string separator_ = "|";
  std::string runnable_text_ = "R";
  uint64_t preemption_bits_ = 0;
  std::string preemption_mark_;
  absl::node_hash_map<uint64_t, TaskState> decoded_;
  std::array<Recent, 61> recent_{};  // a prime, so that single bits do not collide
};

}  // namespace perfly::sched
