// perf's names for the kinds of branch.
#pragma once

#include <string_view>

#include "perfdata/sample.h"

namespace perfly::profile {

// "COND", "CALL", …; empty if the type was not recorded.
std::string_view branch_type_name(const perfdata::Branch& branch);
std::string_view branch_speculation_name(const perfdata::Branch& branch);

}  // namespace perfly::profile
