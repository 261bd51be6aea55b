#include "session/pipeline.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "base/brief_mutex.h"
#include "base/parallel.h"

namespace perfly::session {
namespace {

class Pipeline {
 public:
  Pipeline(const Supply& supply, size_t threads, const std::function<void(std::string_view)>& write)
      : supply_(supply),
        write_(write),
        waits_awake_(!supply.may_wait && threads <= available_cpus()),
        slots_(2 * threads + kSpareSlots),
        threads_(threads) {
    for (Slot& slot : slots_) idle_.push_back(&slot);
  }

  void work(Worker& worker, unsigned index) {
    Thread& self = threads_[index];
    Lock lock(mutex_);
    try {
      while (Slot* slot = fill(self, lock)) {
        if (supply_.advance && !advance(*slot, self, lock)) return;
        process(*slot, worker, lock);
        write_what_is_ready(lock);
      }
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      failed_ = true;
      wake_all(for_filling_);
      for (Slot& slot : slots_) wake_all(slot.for_stages);
      throw;
    }
  }

 private:
  static constexpr size_t kSpareSlots = 8, kMostSequenced = 3;

  struct Thread {
    std::condition_variable_any woken;
    bool is_asleep = false;
    unsigned waits_to_sleep_through = 0;
  };
  // Threads that wait for one thing.
  struct Queue {
    std::vector<Thread*> asleep;
    unsigned awake = 0;
    std::atomic<uint64_t> calls = 0;  // which those watch
  };
  struct Slot {
    Batch batch;
    TextBuffer text;
    const Thread* carrier = nullptr;
    Queue for_stages;  // which only the carrier waits in
    bool is_last = false;
    bool processed = false;
  };
  using Lock = std::unique_lock<BriefMutex>;

  bool has_output() const { return write_ || supply_.collect; }

  // Null at the end.
  Slot* fill(Thread& self, Lock& lock) {
    while (!failed_ && !ended_ && !can_fill()) wait(for_filling_, self, lock);
    if (failed_ || ended_) return nullptr;
    Slot& slot = take_idle_slot(self);
    filling_ = true;
    lock.unlock();
    slot.is_last = supply_.fill(slot.batch);
    lock.lock();
    filling_ = false;
    ended_ = slot.is_last;
    if (supply_.advance) sequenced_.push_back(&slot);
    if (has_output()) unwritten_.push_back(&slot);
    ended_ ? wake_all(for_filling_) : offer_filling();
    return &slot;
  }

  // If possible one that is in the thread's cache.
  Slot& take_idle_slot(const Thread& self) {
    const auto own = std::ranges::find(idle_.rbegin(), idle_.rend(), &self, &Slot::carrier);
    const auto taken = (own != idle_.rend() ? own.base() : idle_.end()) - 1;
    Slot& slot = **taken;
    idle_.erase(taken);
    slot.carrier = &self;
    slot.processed = false;
    return slot;
  }

  // False if another thread has failed.
  bool advance(Slot& slot, Thread& self, Lock& lock) {
    while (!failed_ && sequenced_.front() != &slot) wait(slot.for_stages, self, lock);
    if (failed_) return false;
    lock.unlock();
    supply_.advance(slot.batch, slot.is_last);
    lock.lock();
    sequenced_.pop_front();
    if (!sequenced_.empty()) wake_one(sequenced_.front()->for_stages);
    if (sequenced_.size() + 1 == kMostSequenced) offer_filling();
    return true;
  }

  void process(Slot& slot, Worker& worker, Lock& lock) {
    lock.unlock();
    worker.process(slot.batch, slot.text);
    if (!supply_.collect) slot.batch.blocks.clear();
    lock.lock();
    slot.processed = true;
    if (!has_output()) retire(slot);
  }

  void write_what_is_ready(Lock& lock) {
    while (!writing_ && !failed_ && !unwritten_.empty() && unwritten_.front()->processed) {
      Slot& slot = *unwritten_.front();
      unwritten_.pop_front();
      writing_ = true;
      lock.unlock();
      if (supply_.collect) supply_.collect(slot.batch);
      slot.batch.blocks.clear();
      if (write_ && !slot.text.empty()) write_(slot.text.view());
      lock.lock();
      writing_ = false;
      retire(slot);
    }
  }

  void retire(Slot& slot) {
    slot.text.clear();
    idle_.push_back(&slot);
    if (idle_.size() == 1) offer_filling();
  }

  // Where the stages are the slowest step, more batches would only lengthen the line before them.
  bool can_fill() const { return !filling_ && !idle_.empty() && sequenced_.size() < kMostSequenced; }
  void offer_filling() {
    if (can_fill()) wake_one(for_filling_);
  }

  // A turn takes about as long as waking a thread does, so the next in line stay awake for a moment. Where that is in
  // vain, as on a busy machine, they do so seldom.
  void wait(Queue& queue, Thread& self, Lock& lock) const {
    constexpr unsigned kMostAwake = 2, kWaitsAfterOneInVain = 4;
    if (self.waits_to_sleep_through > 0) {
      --self.waits_to_sleep_through;
    } else if (waits_awake_ && queue.awake < kMostAwake) {
      if (wait_awake(queue, lock)) return;
      self.waits_to_sleep_through = kWaitsAfterOneInVain;
    }
    self.is_asleep = true;
    queue.asleep.push_back(&self);
    self.woken.wait(lock, [&] { return !self.is_asleep; });
  }

  // Whether a call came soon.
  static bool wait_awake(Queue& queue, Lock& lock) {
    constexpr std::chrono::microseconds kLongestWait(200);
    const uint64_t seen = queue.calls.load(std::memory_order_relaxed);
    const auto was_called = [&] { return queue.calls.load(std::memory_order_relaxed) != seen; };
    ++queue.awake;
    lock.unlock();
    const auto end = std::chrono::steady_clock::now() + kLongestWait;
    while (!was_called() && std::chrono::steady_clock::now() < end) pause_briefly();
    lock.lock();
    --queue.awake;
    return was_called();
  }

  // The one that worked last, so that no more workers warm their caches and fill their tables than the work needs.
  static void wake_one(Queue& queue) {
    queue.calls.fetch_add(1, std::memory_order_relaxed);
    if (queue.awake > 0 || queue.asleep.empty()) return;
    wake(*queue.asleep.back());
    queue.asleep.pop_back();
  }
  static void wake_all(Queue& queue) {
    queue.calls.fetch_add(1, std::memory_order_relaxed);
    for (Thread* sleeper : std::exchange(queue.asleep, {})) wake(*sleeper);
  }
  static void wake(Thread& sleeper) {
    sleeper.is_asleep = false;
    sleeper.woken.notify_one();
  }

  const Supply& supply_;
  const std::function<void(std::string_view)>& write_;
  bool waits_awake_;
  BriefMutex mutex_;
  std::deque<Slot> slots_;
  std::deque<Thread> threads_;
  Queue for_filling_;
  std::vector<Slot*> idle_;
  std::deque<Slot*> sequenced_;  // the first is in the stages
  std::deque<Slot*> unwritten_;
  bool filling_ = false;
  bool writing_ = false;
  bool ended_ = false;
  bool failed_ = false;
};

}  // namespace

void run_pipeline(const Supply& supply, std::span<Worker* const> workers,
                  const std::function<void(std::string_view)>& write) {
  Pipeline pipeline(supply, workers.size(), write);
  run_on_threads(workers.size(), [&](unsigned index) { pipeline.work(*workers[index], index); });
}

}  // namespace perfly::session
