// Reading a mapped file that someone has cut short raises SIGBUS, which would end the interpreter. For the files
// being watched, a handler puts zeros where the missing part was and notes it, and the reader then throws.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

namespace perfly::python {

class TruncationWatch {
 public:
  // A file, or all the files of a directory.
  explicit TruncationWatch(std::string path);
  TruncationWatch(const TruncationWatch&) = delete;
  TruncationWatch& operator=(const TruncationWatch&) = delete;
  ~TruncationWatch();

  // Call it after reading, and before using what was read.
  void check_whole() const {
    if (slot_->was_cut.load(std::memory_order_relaxed)) refuse();
  }

  // Never freed, but used again, so that the handler needs no lock.
  struct Slot {
    std::atomic<bool> in_use = true;
    std::atomic<bool> was_cut = false;
    std::atomic<const std::vector<uint64_t>*> inodes = nullptr;
    Slot* next = nullptr;
  };

 private:
  [[noreturn]] void refuse() const;

  std::string path_;
  std::vector<uint64_t> inodes_;
  Slot* slot_;
};

}  // namespace perfly::python
