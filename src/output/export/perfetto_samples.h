// Samples as Perfetto's PerfSample packets, each event in a sequence with its own stacks.
#pragma once

#include "output/export/perfetto_packets.h"
#include "profile/stacks/stack_profile.h"

namespace perfly::output {

// The profile has rows, in Detail::Instructions.
void write_perfetto_samples(const profile::StackProfile& profile, PerfettoPackets& packets);

}  // namespace perfly::output
