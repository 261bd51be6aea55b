// Checked sequential reads from untrusted bytes. Reading past the end throws a Format error.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"

namespace perfly {

class Cursor {
 public:
  Cursor(Bytes bytes, ByteOrder order) : bytes_(bytes), order_(order) {}

  ByteOrder order() const { return order_; }
  size_t position() const { return position_; }
  size_t remaining() const { return bytes_.size() - position_; }
  bool at_end() const { return position_ == bytes_.size(); }

  template <class T>
  T read() {
    return load<T>(take(sizeof(T)).data(), order_);
  }
  uint8_t u8() { return read<uint8_t>(); }
  uint16_t u16() { return read<uint16_t>(); }
  uint32_t u32() { return read<uint32_t>(); }
  uint64_t u64() { return read<uint64_t>(); }
  uint64_t uleb128();
  int64_t sleb128();

  Bytes take(uint64_t size) {
    if (size > remaining()) fail(size);
    const Bytes result = bytes_.subspan(position_, size);
    position_ += size;
    return result;
  }
  Bytes rest() { return take(remaining()); }
  void skip(uint64_t size) { take(size); }
  void seek(uint64_t position);
  // A cursor over the next `size` bytes, which this one steps over.
  Cursor section(uint64_t size) { return {take(size), order_}; }

  // Text that ends in a NUL, which is consumed.
  std::string_view c_string();
  // Text in a field of fixed width, up to its first NUL.
  std::string_view padded_string(uint64_t width) { return until_nul(take(width)); }

  // Returns `count` once it is known that so many elements of at least `element_size` bytes can follow.
  size_t checked_count(uint64_t count, size_t element_size) const;

 private:
  [[noreturn]] void fail(uint64_t wanted) const;

  Bytes bytes_;
  size_t position_ = 0;
  ByteOrder order_;
};

}  // namespace perfly
