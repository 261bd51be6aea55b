// The feature sections that describe the recording machine.
#pragma once

#include "perfdata/header.h"

namespace perfly::perfdata {

// Ignores other sections.
void parse_machine_feature(Feature feature, Cursor body, Machine& machine);

}  // namespace perfly::perfdata
