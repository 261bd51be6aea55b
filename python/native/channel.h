// The engine works on a thread of its own and hands over its results through a bounded queue. It thereby runs beside
// the interpreter, and whoever waits for it can notice Ctrl-C even while it is stuck reading a pipe.
#pragma once

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <optional>
#include <thread>

#include "base/error.h"
#include "native/interpreter.h"

namespace perfly::python {

template <class T>
class Channel {
 public:
  class Sender {
   public:
    // Both throw once the receiver has gone, which ends the producer.
    void send(T value) {
      std::unique_lock lock(mutex_);
      // Waking at half empty rather than at each value halves the switches between the threads.
      if (ready_.size() >= capacity_) changed_.wait(lock, [this] { return cancelled_ || is_half_empty(); });
      check_wanted();
      ready_.push_back(std::move(value));
      changed_.notify_all();
    }
    void check_wanted() const {
      if (cancelled_) throw Error(ErrorKind::Interrupted, "cancelled");
    }

   private:
    friend class Channel;
    bool is_half_empty() const { return ready_.size() <= capacity_ / 2; }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<T> ready_;
    size_t capacity_ = 0;
    std::atomic<bool> cancelled_ = false;
    bool ended_ = false;
    std::exception_ptr failure_;
  };

  // `produce` must own all that it uses, since it may outlive the channel, and must not touch Python.
  Channel(size_t capacity, std::function<void(Sender&)> produce) : shared_(std::make_shared<Sender>()) {
    shared_->capacity_ = capacity;
    std::thread([shared = shared_, produce = std::move(produce)] {
      std::exception_ptr failure;
      try {
        produce(*shared);
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
      const std::lock_guard lock(shared->mutex_);
      if (!shared->cancelled_) shared->failure_ = std::move(failure);
      shared->ended_ = true;
      shared->changed_.notify_all();
    }).detach();
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { cancel(); }

  void cancel() {
    if (getpid() != process_) return;
    const std::lock_guard lock(shared_->mutex_);
    shared_->cancelled_ = true;
    shared_->changed_.notify_all();
  }

  // Waits a short while. True if it has set `value`, or left it empty because nothing more will come. Throws, once,
  // what ended the producer. Safe on several threads.
  bool poll(std::optional<T>& value) {
    if (getpid() != process_) throw Error(ErrorKind::Usage, "reading that began before a fork cannot go on after it");
    Sender& shared = *shared_;
    std::unique_lock lock(shared.mutex_);
    const auto has_news = [&] { return !shared.ready_.empty() || shared.ended_ || shared.cancelled_; };
    if (!shared.changed_.wait_for(lock, std::chrono::milliseconds(50), has_news)) return false;
    if (shared.cancelled_) return true;
    if (shared.ready_.empty()) {
      if (shared.failure_) std::rethrow_exception(std::exchange(shared.failure_, nullptr));
      return true;
    }
    value = std::move(shared.ready_.front());
    shared.ready_.pop_front();
    if (shared.is_half_empty()) shared.changed_.notify_all();
    return true;
  }

  // For a caller that holds the GIL. Nothing at the end.
  std::optional<T> receive() {
    std::optional<T> value;
    bool answered = false;
    do {
      check(PyErr_CheckSignals() == 0);
      without_gil([&] { answered = poll(value); });
    } while (!answered);
    return value;
  }

 private:
  std::shared_ptr<Sender> shared_;
  pid_t process_ = getpid();
};

// The result of `work`, which runs as a channel's producer does.
template <class Work>
auto interruptibly(Work work) {
  using Result = decltype(work());
  Channel<Result> channel(1, [work = std::move(work)](auto& sender) { sender.send(work()); });
  return std::move(*channel.receive());
}

}  // namespace perfly::python
