// Reads the memory of another process, which goes on running.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/types.h"

namespace perfly::record {

struct MemoryExtent {
  uint64_t address = 0;
  uint64_t size = 0;
};

// Fills `into` with the extents, one after the other. Gives 0 or an errno value: EFAULT if some part is not mapped,
// ESRCH if the process has ended, and EPERM if it may not be read.
int read_process(Pid pid, std::span<const MemoryExtent> extents, std::span<char> into);
// All of these bytes, or none. Any living thread of the process will do.
std::string read_whole_extent(Tid thread, MemoryExtent extent);

}  // namespace perfly::record
