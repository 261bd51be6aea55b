#include "record/runtimes/process_memory.h"

#include <absl/container/inlined_vector.h>
#include <sys/uio.h>

#include <cerrno>

#include "base/process_bytes.h"

namespace perfly::record {

int read_process(Pid pid, std::span<const MemoryExtent> extents, std::span<char> into) {
  absl::InlinedVector<iovec, 16> theirs;
  for (const MemoryExtent& extent : extents) theirs.push_back({reinterpret_cast<void*>(extent.address), extent.size});
  const iovec ours{into.data(), into.size()};
  const ssize_t count = process_vm_readv(raw(pid), &ours, 1, theirs.data(), theirs.size(), 0);
  if (count < 0) return errno;
  return static_cast<size_t>(count) == into.size() ? 0 : EFAULT;
}

std::string read_whole_extent(Tid thread, MemoryExtent extent) {
  std::string bytes = read_process_bytes(thread, extent.address, extent.size);
  if (bytes.size() != extent.size) bytes.clear();
  return bytes;
}

}  // namespace perfly::record
