// What a command of perfly is. A file NAME_command.cpp that defines `Command NAME_command()` adds one.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "cli/options.h"

namespace perfly::cli {

// One run of a command: its members hold the options' values.
class Action {
 public:
  virtual ~Action() = default;
  virtual void declare(Options& options) = 0;
  // Returns the exit status. Failures are thrown as Error.
  virtual int run(const Arguments& operands) = 0;
};

template <class T>
std::unique_ptr<Action> make_action() {
  return std::make_unique<T>();
}

struct Command {
  std::string_view name;
  std::string_view summary;
  std::string_view operands;                      // as the usage line shows them; empty if there are none
  std::string_view examples;                      // a line each
  std::function<std::unique_ptr<Action>()> make;  // unset for a command that only has subcommands
  std::vector<Command> subcommands;
};

// perfly itself, whose subcommands are the commands.
Command root_command();
std::string_view version();

}  // namespace perfly::cli
