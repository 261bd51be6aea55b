// The feature sections that simpleperf and hiperf add: symbol tables and settings.
#pragma once

#include "perfdata/header.h"

namespace perfly::perfdata {

// Ignores other sections.
void parse_dialect_feature(Feature feature, Cursor body, Header& header);

}  // namespace perfly::perfdata
