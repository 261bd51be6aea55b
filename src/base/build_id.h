// The hash that identifies one build of a binary.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "base/bytes.h"
#include "base/text.h"

namespace perfly {

class BuildId {
 public:
  // A recording has room for no more than this; longer ids are compared by their beginning.
  static constexpr size_t kMaxSize = 20;

  BuildId() = default;
  explicit BuildId(Bytes bytes) : size_(static_cast<uint8_t>(std::min(bytes.size(), kMaxSize))) {
    std::copy_n(bytes.begin(), size_, bytes_.begin());
  }

  bool empty() const { return bytes_ == Storage{}; }
  Bytes bytes() const { return {bytes_.data(), size_}; }
  std::string hex() const { return to_hex(bytes()); }

  // Old recordings pad short ids with zeros, so the size takes no part.
  bool operator==(const BuildId& other) const { return bytes_ == other.bytes_; }

 private:
  using Storage = std::array<uint8_t, kMaxSize>;
  Storage bytes_{};
  uint8_t size_ = 0;
};

}  // namespace perfly
