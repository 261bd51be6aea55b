#include "cli/pictures/temporary_recording.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/temporary_file.h"
#include "base/text.h"
#include "capture/kernel/system_files.h"
#include "cli/capture/run_record.h"
#include "cli/kernel/kernel_recording.h"
#include "cli/option_helpers.h"
#include "export/command_text.h"
#include "samples/kernel/kernel_events.h"

namespace perfly::cli {

void TemporaryRecording::declare(Options& options) {
  declare_without_rate(options);
  options.value("-F,--freq", "HZ", "when recording: samples a second", frequency_);
}

void TemporaryRecording::declare_without_rate(Options& options) {
  // --pid, --tid and -C are declared as filters, and `live_target` takes them over.
  Options targets;
  declare_target_options(targets, target_);
  for (const Options::Option& option : targets.table()) {
    if (option.letter == 'p') options.value("-p", option.value_name, "record these running processes", option.on_value);
    if (option.letter == 't') options.value("-t", option.value_name, "record these running threads", option.on_value);
  }
  for (const char* names : {"-u,--uid", "--descendants", "-a,--all-cpus", "-G,--cgroup", "--no-inherit"})
    borrow_option(targets, options, names);
  options.value("--call-graph", "METHOD", "when recording: how stacks are recorded (default: as by record -g)",
                call_graph_);
  options.flag("--no-runtime-setup", "with a command: set no variables that make its runtime name its code",
               leaves_runtimes_alone_);
  options.stop_at_first_operand();
}

std::optional<capture::Target> TemporaryRecording::live_target(const Arguments& command,
                                                               const StackInput& input) const {
  if (!input.path.empty()) return std::nullopt;
  capture::Target target = target_;
  target.command = command;
  if (command.empty() && !target.is_chosen() && has_default_input()) return std::nullopt;
  const samples::FilterOptions& filter = input.session_options.filter;
  if (!target.is_chosen()) {
    for (const int32_t pid : filter.pids) target.pids.push_back(Pid{pid});
    for (const int32_t tid : filter.tids) target.tids.push_back(Tid{tid});
  }
  target.cpus = capture::parse_cpu_list(filter.cpus);
  return command.empty() && !target.is_chosen() ? std::nullopt : std::optional(target);
}

std::string TemporaryRecording::subject(const Arguments& command, const StackInput& input, bool whole_command) const {
  const std::optional<capture::Target> target = live_target(command, input);
  if (!target) return "";
  return target->is_chosen() ? join(target_arguments(*target), " ") : exports::command_text(command, whole_command);
}

Arguments TemporaryRecording::record_arguments(const capture::Target& target, const StackInput& input) const {
  Arguments arguments{"-o", input.path, "--no-summary", "--sample-cpu", "-g"};
  if (kept_path_.empty()) arguments.emplace_back("--no-buildid-cache");
  if (!call_graph_.empty()) arguments.insert(arguments.end(), {"--call-graph", call_graph_});
  if (leaves_runtimes_alone_) arguments.emplace_back("--no-runtime-setup");
  if (!frequency_.empty()) arguments.insert(arguments.end(), {"-F", frequency_});
  const samples::FilterOptions& filter = input.session_options.filter;
  for (const std::string& event : filter.events) arguments.insert(arguments.end(), {"-e", event});
  arguments.insert(arguments.end(), event_words_.begin(), event_words_.end());
  if (event_words_.empty() && (filter.off_cpu || input.session_options.wall)) {
    if (filter.events.empty()) arguments.insert(arguments.end(), {"-e", "cpu-clock"});
    arguments.emplace_back("--off-cpu");
  }
  std::ranges::copy(target_arguments(target), std::back_inserter(arguments));
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), target.command.begin(), target.command.end());
  return arguments;
}

void TemporaryRecording::prepare(capture::CaptureOptions& options, Diagnostics& diagnostics) const {
  expand_kernel_events(options, diagnostics);
  if (!calls_ || (!call_graph_.empty() && call_graph_ != "unwind")) return;
  capture::Sampling& sampling = options.sampling;
  sampling.call_graph = capture::parse_call_graph("unwind");
  sampling.calls = calls_;
  if (!call_graph_.empty() || !kept_path_.empty()) sampling.calls->slowest.reset();
  if (sampling.calls->slowest) sampling.clock = CLOCK_MONOTONIC;  // BPF's
}

int TemporaryRecording::with(const Arguments& command, StackInput& input, bool command_output_to_stderr,
                             const std::function<void()>& use) const {
  if (!command.empty() && !input.path.empty())
    throw Error(ErrorKind::Usage, "give either -i or a command to record, not both");
  samples::FilterOptions& filter = input.session_options.filter;
  const std::optional<capture::Target> target = live_target(command, input);
  if (!target) {
    if (!frequency_.empty() || !call_graph_.empty()) {
      throw Error(ErrorKind::Usage, "-F and --call-graph are for recording; give a command after --, or -p or -a");
    }
    if (!kept_path_.empty()) throw Error(ErrorKind::Usage, "-o is for recording; give a command after --, or -p or -a");
    filter_by_target(target_, filter);
    use();
    return 0;
  }
  if (!command.empty() && is_regular_file(command.front()) && access(command.front().c_str(), X_OK) != 0 &&
      command.front().find(".data") != std::string::npos) {
    throw Error::in_file(ErrorKind::Usage, command.front(), "is not a program; name a recording with -i");
  }
  samples::check_options(input.session_options);  // before the command runs

  const std::string name = target->is_chosen() ? subject(command, input) : command.front();
  const FileDescriptor recording = open_temporary_file();
  input.path = kept_path_.empty() ? descriptor_path(recording) : kept_path_;
  const capture::ExitStatus status = run_record(record_arguments(*target, input), command_output_to_stderr,
                                                std::bind_front(&TemporaryRecording::prepare, this));
  if (!target_.is_chosen()) filter.pids = filter.tids = {};  // as a target, a process includes its later children
  choose_only_derived_events(filter);
  input.is_kept = !kept_path_.empty();
  try {
    use();
  } catch (const Error& error) {
    if (error.path() != input.path) throw;
    throw Error(error.kind(), "the recording of " + printable(name) + (error.what() + input.path.size()));
  }
  return pass_on(status);
}

}  // namespace perfly::cli
