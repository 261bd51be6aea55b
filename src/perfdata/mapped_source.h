// Yields part of a mapped file in windows, each of which leaves the resident size once it is no longer needed.
#pragma once

#include "base/mapped_file.h"
#include "perfdata/block.h"

namespace perfly::perfdata {

class MappedSource : public BlockSource {
 public:
  MappedSource(std::shared_ptr<const MappedFile> file, Bytes part) : file_(std::move(file)), rest_(part) {}
  std::optional<Chunk> next(size_t unread) override;

 private:
  std::shared_ptr<const MappedFile> file_;
  Bytes rest_;
};

}  // namespace perfly::perfdata
