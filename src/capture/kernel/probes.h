// Kprobes and uprobes as temporary tracepoints.
//
// The kernel's kprobe and uprobe PMUs would clean up by themselves, but a task with such an event cannot fork: the
// child's copy is made from a pointer into our memory. So probes are defined in tracefs, and a small process that
// outlives us removes them, however we end.
#pragma once

#include <span>

#include "base/file.h"
#include "capture/events/event_spec.h"

namespace perfly::capture {

class Probes {
 public:
  Probes() = default;
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;
  // The probes' events must have been closed.
  ~Probes();

  // Makes a tracepoint of each event that has a probe.
  void install(std::span<EventSpec> events, Tracefs& tracefs);

 private:
  FileDescriptor lifeline_;
  int remover_ = -1;
};

}  // namespace perfly::capture
