// The action of `perfly script`, which is that of `perfly sched script` too.
#pragma once

#include <memory>

#include "cli/command.h"

namespace perfly::cli {

std::unique_ptr<Action> make_script_action();

}  // namespace perfly::cli
