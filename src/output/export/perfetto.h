// A recording as a Perfetto trace: samples with their stacks, the scheduler's states, and system calls.
#pragma once

#include "base/output.h"
#include "profile/stacks/stack_profile.h"

namespace perfly::output {

// Reads the recording. `options` choose the event and further stages. Returns the samples that it wrote.
profile::StackProfile write_perfetto(session::Session& session, profile::StackProfileOptions options,
                                     const Output& output);

}  // namespace perfly::output
