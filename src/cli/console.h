// The process's standard output, and messages to the user on standard error.
#pragma once

#include <string_view>

#include "base/diagnostics.h"
#include "base/output.h"

namespace perfly::cli {

Output standard_output();

// "perfly: MESSAGE" on standard error. The message may have several lines; other control characters are escaped.
void tell(std::string_view message);
// Tells what has gathered, as "perfly: warning: …" and "perfly: note: …".
void tell(Diagnostics& diagnostics);

}  // namespace perfly::cli
