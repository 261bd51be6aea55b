// A mutex that is held for a microsecond or so. Going to sleep and being woken take longer than that, so a thread that
// finds it taken first waits awake.
#pragma once

#include <mutex>

namespace perfly {

// For a loop that waits awake.
inline void pause_briefly() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

class BriefMutex {
 public:
  void lock() {
    if (!mutex_.try_lock()) wait();
  }
  void unlock() { mutex_.unlock(); }

 private:
  [[gnu::noinline]] void wait() {
    constexpr int kTries = 64, kPausesForEach = 8;
    for (int tries = 0; tries < kTries; ++tries) {
      for (int pauses = 0; pauses < kPausesForEach; ++pauses) pause_briefly();
      if (mutex_.try_lock()) return;
    }
    mutex_.lock();
  }

  std::mutex mutex_;
};

}  // namespace perfly
