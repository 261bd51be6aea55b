// The kernel's tracing file system, which lists the tracepoints and gives their formats.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"

namespace perfly::capture {

struct TracepointName {
  std::string system;
  std::string name;

  std::string text() const { return system + ':' + name; }
};

class Tracefs {
 public:
  // Where it is. If it is not mounted and we may, it is mounted for this object alone, attached to no folder.
  // Throws an error that says how to get access.
  const std::string& path();

  // Both parts may have wildcards.
  std::vector<TracepointName> find(const std::string& system, const std::string& name);
  uint64_t id(const TracepointName& tracepoint);
  std::string format(const TracepointName& tracepoint);

  // The TRACING_DATA section of a recording of these tracepoints.
  std::string tracing_data(std::span<const TracepointName> tracepoints);

 private:
  std::string read(const std::string& name);

  std::string path_;
  FileDescriptor private_mount_;
};

}  // namespace perfly::capture
