#include "cli/command.h"

#include <algorithm>

namespace perfly::cli {

#define PERFLY_COMMAND(function) Command function();
#include "command_list.inc"
#undef PERFLY_COMMAND

Command root_command() {
  Command root{.name = "perfly",
               .summary = "Record and analyse Linux perf data",
               .examples = "perfly record -g -- ./program\nperfly report\nperfly report --help"};
#define PERFLY_COMMAND(function) root.subcommands.push_back(function());
#include "command_list.inc"
#undef PERFLY_COMMAND
  std::ranges::sort(root.subcommands, {}, &Command::name);
  return root;
}

std::string_view version() { return PERFLY_VERSION; }

}  // namespace perfly::cli
