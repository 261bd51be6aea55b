#include "stack/thread_sampler.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <bit>

#include "base/cursor.h"
#include "capture/kernel/perf_event.h"
#include "stack/thread_holder.h"

namespace perfly::stack {

ThreadSampler::ThreadSampler(Tid tid) {
  constexpr uint64_t kPeriod = 50'000;
  constexpr uint32_t kLargestCopy = 65'528, kBufferSize = 128 << 10;
  perfdata::Attr attr{.type = PERF_TYPE_SOFTWARE,
                      .config = PERF_COUNT_SW_CPU_CLOCK,
                      .sample_period = kPeriod,
                      .sample_type = perfdata::sample_bit::kRegsUser | perfdata::sample_bit::kStackUser,
                      .sample_regs_user = kGeneralRegisters,
                      .sample_stack_user = kLargestCopy};
  attr.set(perfdata::AttrFlag::Disabled);
  // A user who may not sample the kernel can still catch the thread in its own code.
  for (const bool only_user : {false, true}) {
    attr.set(perfdata::AttrFlag::ExcludeKernel, only_user);
    if (!event_) event_ = capture::open_perf_event(attr, raw(tid), -1);
  }
  if (event_) buffer_ = capture::RingBuffer::map(event_.get(), kBufferSize / getpagesize());
  if (buffer_) ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, 1);
}

std::optional<record::UserSnapshot> ThreadSampler::take() {
  Cursor in(as_bytes(buffer_ ? buffer_->peek().front() : std::string_view()), kHostOrder);
  if (in.at_end() || in.u32() != PERF_RECORD_SAMPLE) return std::nullopt;
  in.u32();  // misc and size
  const uint64_t abi = in.u64();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return std::nullopt;
  record::UserSnapshot user{.register_mask = kGeneralRegisters, .is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32};
  user.registers.resize(std::popcount(kGeneralRegisters));
  for (uint64_t& value : user.registers) value = in.u64();
  const std::string_view room = as_text(in.take(in.u64()));
  if (!room.empty()) user.stack = room.substr(0, in.u64());
  return user;
}

}  // namespace perfly::stack
