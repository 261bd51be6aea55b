// Tells when a running thread can be stopped without harm.
//
// A stop ends a transfer that is partly done: write(fd, data, 1 MB) to a pipe returns 64 KB, and the kernel cannot take
// it up again. /proc does not say which call a running thread is in, but such a thread gives itself away: it keeps
// falling asleep in that call, or it spends no time in its own code.
#pragma once

#include "base/types.h"
#include "stack/snapshot.h"

namespace perfly::stack {

// Whether a stop would make the call return with only part of its data moved.
bool is_cut_short_by_stop(const syscalls::Call& call);

// The calls in which a thread was seen asleep.
struct SeenSleeps {
  uint32_t in_transfers = 0, in_others = 0;
};

class StopWatcher {
 public:
  enum class Verdict : uint8_t { Wait, Stop, Leave };

  explicit StopWatcher(Tid tid);
  // `Stop` holds only for the moment.
  Verdict look(const SeenSleeps& seen);

 private:
  struct Activity {
    uint64_t user_ticks, system_ticks, sleeps;
  };
  Activity read_activity() const;

  Tid tid_;
  uint64_t start_time_;
  Activity at_start_, at_last_sleep_;
};

}  // namespace perfly::stack
