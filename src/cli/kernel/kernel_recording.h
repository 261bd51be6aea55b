// What to record for the kernel's lock waits and allocations.
#pragma once

#include "base/diagnostics.h"
#include "capture/capture_options.h"
#include "samples/filter_options.h"

namespace perfly::cli {

// A PrepareCapture. It replaces the events "lock-wait", "slab-alloc", "page-alloc" and "vm-exit" with this kernel's
// tracepoints behind them, and throws if it has none.
void expand_kernel_events(capture::CaptureOptions& capture, Diagnostics& diagnostics);
// For reading what was recorded with the filter's events. The recorder may have chosen others, so they stay only if one
// of them has to be derived.
void choose_only_derived_events(samples::FilterOptions& filter);

}  // namespace perfly::cli
