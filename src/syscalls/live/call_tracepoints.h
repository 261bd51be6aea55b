// The tracepoints that tell of system calls without BPF, for `trace record` and for kernels that refuse the program.
#pragma once

#include <string>
#include <vector>

#include "syscalls/live/capture_plans.h"

namespace perfly::syscalls {

struct CallTracepoints {
  std::vector<std::string> names;
  bool have_strings = false;  // whether the kernel copies paths into any of them
};

// raw_syscalls, and the entries of those wanted calls whose strings this kernel copies.
CallTracepoints find_call_tracepoints(const Interest& interest, const Tables& tables);

// The architecture of the running kernel.
Arch running_arch();

}  // namespace perfly::syscalls
