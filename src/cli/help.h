// The text of --help.
#pragma once

#include <string>

#include "cli/command.h"

namespace perfly::cli {

// `path` is the command as typed, such as "perfly sched latency".
std::string help_text(const Command& command, const std::string& path, const Options& options);

}  // namespace perfly::cli
