// Zeroed memory that costs nothing until it is touched, and few page faults when all of it is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace perfly::symbols {

// Makes memory that is about to be written resident in one call, where the kernel can, instead of a fault for each
// page.
void populate(void* start, size_t size);

class LargeBuffer {
 public:
  enum class Use { Sparse, Filled };

  LargeBuffer() = default;
  // Throws std::bad_alloc.
  LargeBuffer(size_t size, Use use);
  LargeBuffer(LargeBuffer&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  LargeBuffer& operator=(LargeBuffer&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~LargeBuffer();

  std::span<uint8_t> bytes() const { return bytes_; }

 private:
  std::span<uint8_t> bytes_;
};

}  // namespace perfly::symbols
