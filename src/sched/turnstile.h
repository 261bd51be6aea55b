// Lets a run's workers do one part of their work in the order of the batches. Unlike a session::Stage, which holds
// up the sequencer, that part then runs beside it.
#pragma once

#include <condition_variable>
#include <mutex>

#include "session/batch.h"

namespace perfly::sched {

class Turnstile {
 public:
  // Every batch must come here. False, with nothing done, if the work on an earlier batch threw.
  template <class Work>
  bool pass(const session::Batch& batch, Work work) {
    {
      std::unique_lock lock(mutex_);
      turn_ended_.wait(lock, [&] { return turn_ == batch.serial || turn_ == kFailed; });
      if (turn_ == kFailed) return false;
    }
    try {
      work();
    } catch (...) {
      give_turn(kFailed);
      throw;
    }
    give_turn(batch.serial + 1);
    return true;
  }

 private:
  static constexpr uint64_t kFailed = 0;

  void give_turn(uint64_t serial) {
    {
      const std::lock_guard lock(mutex_);
      turn_ = serial;
    }
    turn_ended_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  uint64_t turn_ = 1;
};

}  // namespace perfly::sched
