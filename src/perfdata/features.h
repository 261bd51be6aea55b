// The feature sections of a recording's header.
#pragma once

#include <string>

#include "base/diagnostics.h"
#include "perfdata/header.h"

namespace perfly::perfdata {

// "BUILD_ID", as perf spells it; the number for one without a name.
std::string feature_name(Feature feature);

// Stores a section's content in the header, or throws a Format error. Unknown sections are ignored.
// Sections must come in rising order, since some depend on lower ones.
void parse_feature(Feature feature, Cursor body, Header& header, Diagnostics& diagnostics);

// An entry of the build id section, which is also the record HEADER_BUILD_ID.
inline constexpr size_t kSmallestBuildIdEntry = 36;
BuildIdEntry parse_build_id_entry(const Record& entry);

// Text after a 32-bit length that includes its NUL and padding.
inline std::string read_header_string(Cursor& cursor) { return std::string(cursor.padded_string(cursor.u32())); }

}  // namespace perfly::perfdata
