// The running kernel's tracepoint formats.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tracepoint/format.h"

namespace perfly::tracepoint {

// Where tracefs is mounted, if it is and this process may look into it.
std::optional<std::string> find_tracefs();

// Throws NotFound if the kernel has no such tracepoint, and Permission if tracefs does not let us read it.
Format read_format(const std::string& tracefs, std::string_view system, std::string_view name);

}  // namespace perfly::tracepoint
