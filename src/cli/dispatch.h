// Finds the command that the arguments name, and runs it or prints its help.
#pragma once

#include "cli/options.h"

namespace perfly::cli {

// Returns the exit status. Failures are thrown as Error.
int dispatch(const Arguments& arguments);

}  // namespace perfly::cli
