// A line on standard error that shows how far the work has come, if that is a terminal and a second has passed.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace perfly::cli {

class Progress {
 public:
  Progress();
  ~Progress();

  void begin(const std::string& subject);
  // Bytes, of a total that is 0 if unknown. Safe on any thread.
  void update(uint64_t done, uint64_t total) {
    done_.store(done, std::memory_order_relaxed);
    total_.store(total, std::memory_order_relaxed);
  }
  // Says what is being waited for; empty when that is over. Safe on any thread.
  void set_detail(std::string_view detail);
  void end();

 private:
  struct Painter;

  std::atomic<uint64_t> done_ = 0;
  std::atomic<uint64_t> total_ = 0;
  std::atomic<bool> painting_ = false;
  mutable std::mutex detail_mutex_;
  std::string detail_;
  std::unique_ptr<Painter> painter_;
};

}  // namespace perfly::cli
