// perfly trace record: `perfly record` with the events that `perfly trace -i` reads.
#pragma once

#include "cli/command.h"

namespace perfly::cli {

Command trace_record_subcommand();

}  // namespace perfly::cli
