// Calls that have returned, and whose depth is not known yet. There may be millions inside a start whose end never
// comes, as that of a query that fails, so most wait in a temporary file.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <functional>

#include "base/file.h"
#include "samples/interval.h"

namespace perfly::samples {

// The file that all HeldCalls of a stage share.
struct HeldCallFile {
  FileDescriptor descriptor;
  uint64_t size = 0;
};

class HeldCalls {
 public:
  size_t size() const { return written_ + recent_.size(); }
  void add(Interval&& call, HeldCallFile& file);
  // Hands over all, in the order in which they were added.
  void release(const HeldCallFile& file, const std::function<void(Interval&&)>& take) &&;

 private:
  struct Extent {
    uint64_t offset, size;
  };

  void write_recent(HeldCallFile& file);

  std::vector<Interval> recent_;
  std::vector<Extent> extents_;
  size_t written_ = 0;
  absl::flat_hash_set<std::shared_ptr<const session::Thread>> threads_;  // those that the file points to
};

}  // namespace perfly::samples
