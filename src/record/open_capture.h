// Opens a capture for `record` and the live tools, with whatever its options call for beyond the kernel's events:
// unwinding, the stack probe, and the runtimes of languages.
#pragma once

#include <memory>

#include "capture/capture.h"
#include "record/recorder_needs.h"

namespace perfly::record {

// Throws as Capture's constructor does. `diagnostics` must outlive the capture.
std::shared_ptr<capture::Capture> open_capture(const capture::CaptureOptions& options, Diagnostics& diagnostics,
                                               RecorderNeeds needs = {});

}  // namespace perfly::record
