// What gives the code of a language runtime its names and callers.
#pragma once

#include <span>
#include <string>

#include "symbols/object.h"

namespace perfly::profile {

// For generated code that lacks them. It speaks of the runtimes among the recording's `objects`.
std::string remedy_for_generated_code(std::span<const symbols::Object* const> objects);

inline constexpr std::string_view kRemedyForPython =
    "Record as root, with `sudo perfly record -g`. From Python 3.12 on, it is enough to launch the program with "
    "`perfly record -g -- python3 ...`. Versions before 3.10 cannot be read.";

}  // namespace perfly::profile
