// Copies a running thread's registers and stack with one sample of a perf event. Unlike a stop, that disturbs no call.
#pragma once

#include <optional>

#include "base/file.h"
#include "capture/kernel/ring_buffer.h"
#include "record/unwinding/captured_record.h"

namespace perfly::stack {

class ThreadSampler {
 public:
  // It takes no sample if this user may not open the event.
  explicit ThreadSampler(Tid tid);

  // Nothing until the thread has run for a moment. It has the innermost 64 KiB of the stack.
  std::optional<record::UserSnapshot> take();

 private:
  FileDescriptor event_;
  std::unique_ptr<capture::RingBuffer> buffer_;
};

}  // namespace perfly::stack
