// Reads a ByteStream into buffers. An evicted buffer moves to a temporary file and keeps its address.
#pragma once

#include "perfdata/block.h"

namespace perfly::perfdata {

class BufferPool;

class StreamSource : public BlockSource {
 public:
  explicit StreamSource(std::unique_ptr<ByteStream> stream);
  std::optional<Chunk> next(size_t unread) override;

  // For a stream that is not the file itself: the file offset to report for what is read from now on.
  void attribute_to(uint64_t file_offset) { attributed_offset_ = file_offset; }

 private:
  std::unique_ptr<ByteStream> stream_;
  std::shared_ptr<BufferPool> pool_;
  std::shared_ptr<Block> buffer_;
  size_t filled_ = 0;
  uint64_t total_read_ = 0;
  std::optional<uint64_t> attributed_offset_;
};

}  // namespace perfly::perfdata
