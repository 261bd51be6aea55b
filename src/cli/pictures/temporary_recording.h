// `-- COMMAND` and running targets for flamegraph and view: a recording that is made in a nameless file and read once.
#pragma once

#include <functional>

#include "base/output_target.h"
#include "capture/capture_options.h"
#include "capture/process/target.h"
#include "cli/destination.h"
#include "cli/stack_input.h"

namespace perfly::cli {

class TemporaryRecording {
 public:
  // The targets, -F, --call-graph and --no-runtime-setup.
  void declare(Options& options);
  // Without -F, for a command that gives `record` the words that choose the events.
  void declare_without_rate(Options& options);
  void record_with(Arguments event_words) { event_words_ = std::move(event_words); }
  // Those events are the starts and ends of calls.
  void time_calls(capture::TimedCalls calls) { calls_ = calls; }
  // In place of the nameless file.
  void keep_as(std::string path) { kept_path_ = std::move(path); }

  // What will be recorded; empty if a recording is read. Arguments may hold secrets, so most are left out unless asked
  // for.
  std::string subject(const Arguments& command, const StackInput& input, bool whole_command = false) const;

  // Calls `use`, after recording the subject, if there is one, as the input. Returns the command's exit status.
  int with(const Arguments& command, StackInput& input, const Destination& picture,
           const std::function<void()>& use) const {
    return with(command, input, is_standard_output(picture.path()), use);
  }
  int with(const Arguments& command, StackInput& input, bool command_output_to_stderr,
           const std::function<void()>& use) const;

 private:
  std::optional<capture::Target> live_target(const Arguments& command, const StackInput& input) const;
  void prepare(capture::CaptureOptions& options, Diagnostics& diagnostics) const;
  Arguments record_arguments(const capture::Target& target, const StackInput& input) const;

  capture::Target target_;
  Arguments event_words_;
  std::optional<capture::TimedCalls> calls_;
  std::string kept_path_;
  std::string frequency_;
  std::string call_graph_;
  bool leaves_runtimes_alone_ = false;
};

}  // namespace perfly::cli
