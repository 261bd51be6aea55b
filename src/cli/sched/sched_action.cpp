#include "cli/sched/sched_action.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/console.h"

namespace perfly::cli {

void SchedAction::borrow(const Options& from, std::string_view name, Options& options, std::string_view names) {
  for (const Options::Option& option : from.table()) {
    if (std::ranges::count(option.long_names, name) == 0) continue;
    if (option.kind == Options::Kind::Flag) return options.flag(names, option.help, option.on_flag);
    return options.value(names, option.value_name, option.help, option.on_value);
  }
}

void SchedAction::declare_common(Options& options, const FilterNames& names) {
  input_.points_to_doctor = false;
  input_.declare_input(options);
  options.flag("--json", "write JSON", json_);
  // Filters on code or on fields would drop events that the accounting needs.
  Options filters;
  input_.declare_filters(filters);
  borrow(filters, "comms", options, "--comms");
  borrow(filters, "pid", options, names.pid);
  borrow(filters, "tid", options, "-t,--tid");
  borrow(filters, "cpu", options, names.cpu);
  borrow(filters, "time", options, "--time");
  options.unsupported({"-D,--dump-raw-trace", "-v,--verbose"});
}

int SchedAction::conclude(TextBuffer& report) {
  input_.end_progress();
  standard_output().flush(report);
  input_.finish();
  return 0;
}

bool SchedAction::output_has_color() {
  const char* refusal = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) != 0 && (refusal == nullptr || *refusal == '\0');
}

}  // namespace perfly::cli
