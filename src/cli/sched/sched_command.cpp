// `perfly sched`.
#include "cli/sched/sched_action.h"
#include "cli/script/script_action.h"

namespace perfly::cli {

Command sched_command() {
  return {.name = "sched",
          .summary = "Find out why threads were not running",
          .examples =
              "perfly sched record -- make\n"
              "perfly sched summary\n"
              "perfly sched why --top 3",
          .subcommands = {
              sched_record_subcommand(),
              sched_summary_subcommand(),
              sched_why_subcommand(),
              sched_latency_subcommand(),
              sched_timehist_subcommand(),
              sched_map_subcommand(),
              {.name = "script", .summary = "Print every event, as perfly script does", .make = make_script_action}}};
}

}  // namespace perfly::cli
