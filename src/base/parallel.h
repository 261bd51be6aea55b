// Runs work on several threads and waits for it. The first exception is thrown again in the caller.
#pragma once

#include <cstddef>
#include <functional>

namespace perfly {

// The CPUs that this process may run on.
unsigned available_cpus();

// Calls `work(0)` on this thread and `work(1)` … `work(threads - 1)` on others. If the system refuses a thread, its
// call is never made, so the calls must take their work from a common supply.
void run_on_threads(unsigned threads, const std::function<void(unsigned)>& work);

// Calls `work(i)` for each i below `count`, on up to `threads` threads.
void parallel_for(size_t count, unsigned threads, const std::function<void(size_t)>& work);

}  // namespace perfly
