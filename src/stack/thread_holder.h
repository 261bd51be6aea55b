// Stops threads for a moment with ptrace, one after the other.
//
// No signal is sent, and one that arrives meanwhile stays queued for its thread. So if perfly is killed, the kernel
// detaches it and the thread goes on as it would have.
#pragma once

#include <functional>
#include <span>

#include "capture/process/thread_state.h"
#include "record/unwinding/captured_record.h"

namespace perfly::stack {

// As sample_regs_user.
#if defined(__aarch64__)
inline constexpr uint64_t kGeneralRegisters = (uint64_t{1} << 33) - 1;
#else
inline constexpr uint64_t kGeneralRegisters = 0xff01ff;
#endif

struct HeldThread {
  record::UserSnapshot registers;
  capture::RestingPoint point;
};

// `read` runs while the thread at that index is stopped, on a thread of its own. Gives for each the nanoseconds from
// when its stop was seen to its release. Nothing if it has gone, has a debugger or does not come out of the kernel.
std::vector<std::optional<uint64_t>> hold_each(std::span<const Tid> tids,
                                               const std::function<void(size_t, HeldThread)>& read);

// Whether the kernel would take up this call again after a stop, with nothing for the program to notice.
bool is_resumed_unnoticed(std::string_view call);

}  // namespace perfly::stack
