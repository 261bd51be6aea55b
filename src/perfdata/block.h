// The memory that records lie in. It is released when the last record that needs it has been handled.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/bytes.h"

namespace perfly::perfdata {

class Block {
 public:
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;

  Bytes bytes() const { return bytes_; }
  bool contains(const uint8_t* at) const { return at >= bytes_.data() && at < bytes_.data() + bytes_.size(); }
  // Where in its file a byte came from. For decompressed data, where the compressed record that began the block is.
  uint64_t offset_of(const uint8_t* at) const { return offset_ + (is_copy_of_file_ ? at - bytes_.data() : 0); }

  // Frees the memory without moving the content, for a block that will not be needed for a long time.
  virtual void evict() = 0;

 protected:
  Block(Bytes bytes, uint64_t offset, bool is_copy_of_file)
      : bytes_(bytes), offset_(offset), is_copy_of_file_(is_copy_of_file) {}

 private:
  Bytes bytes_;
  uint64_t offset_;
  bool is_copy_of_file_;
};

struct Chunk {
  std::shared_ptr<Block> block;
  Bytes bytes;
};

class BlockSource {
 public:
  virtual ~BlockSource() = default;
  // The last `unread` bytes of the previous chunk and at least one more; nothing at the end. It may wait for input.
  virtual std::optional<Chunk> next(size_t unread) = 0;
};

// Bytes that can be read only once: a pipe, or events as they are captured.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Waits for at least one byte, and returns how many were stored; 0 at the end.
  virtual size_t read(std::span<uint8_t> buffer) = 0;
};

}  // namespace perfly::perfdata
