// The name of an event that its recording does not name, built from its attributes.
#pragma once

#include <string>

#include "perfdata/attr.h"

namespace perfly::perfdata {

// Whether the attributes alone say what is counted, as they do for `cycles` but not for a tracepoint.
bool has_generic_name(const Attr& attr);
// "cycles:u", "raw 0x1c2:HG", …
std::string name_from_attr(const Attr& attr);

}  // namespace perfly::perfdata
