#include "cli/command.h"
#include "cli/console.h"
#include "cli/destination.h"
#include "cli/pictures/flamegraph_options.h"
#include "cli/pictures/temporary_recording.h"

namespace perfly::cli {
namespace {

class FlameGraphAction final : public Action {
 public:
  void declare(Options& options) override {
    input_.declare_input(options);
    options.value("-o,--output", "FILE", "where to write, or - (default: flamegraph.svg)", path_);
    declare_flamegraph_options(options, graph_);
    recording_.declare(options);
    input_.declare_selection(options);
  }

  int run(const Arguments& command) override {
    Destination destination(path_, {&input_.path, 1});
    if (graph_.title.empty()) graph_.title = recording_.subject(command, input_);
    return recording_.with(command, input_, destination, [&] {
      samples::Query& query = input_.open();
      const profile::EventStacks shown = shown_event(input_.collect(query));
      hint_without_stacks(shown);
      if (graph_.title.empty()) graph_.title = query.recording().name();
      graph_.off_cpu = shown.profile->events[shown.event].weighs_time && !input_.session_options.wall;
      exports::write_flamegraph({&shown, 1}, graph_, destination.output());
      destination.commit();
      input_.finish();
      if (destination.is_file()) tell("wrote " + path_);
    });
  }

 private:
  StackInput input_;
  TemporaryRecording recording_;
  exports::FlameGraphOptions graph_;
  std::string path_ = "flamegraph.svg";
};

}  // namespace

Command flamegraph_command() {
  return {.name = "flamegraph",
          .summary = "Draw a flame graph of a recording, a command or a running process, as SVG",
          .operands = "[-- COMMAND...]",
          .examples =
              "perfly flamegraph -i perf.data -o graph.svg\nperfly flamegraph -- make -j8\n"
              "perfly flamegraph --off-cpu -- ./server",
          .make = make_action<FlameGraphAction>};
}

}  // namespace perfly::cli
