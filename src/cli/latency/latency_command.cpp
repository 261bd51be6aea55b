#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "capture/kernel/system_files.h"
#include "capture/probes/placed_probe.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/pictures/temporary_recording.h"
#include "format/latency/call_report.h"

namespace perfly::cli {
namespace {

bool can_fetch_parameters(const std::string& head) try {
  return !capture::plan_placed_probe(head, "", "$params").empty();
} catch (const Error&) {
  return false;  // what is wrong with the function itself comes again
}

// The events that start and end a target's calls, as -e takes them. Only the start needs a stack.
std::array<std::string, 2> events_of_target(const std::string& target) {
  const auto without_stack = [](std::string event) {
    return event.insert(capture::end_of_probe_word(event, " "), "/call-graph=no/");
  };
  if (const size_t mark = samples::find_pair_mark(target); mark != std::string::npos)
    return {target.substr(0, mark), without_stack(target.substr(mark + 2))};
  const std::string place = target.substr(0, capture::end_of_probe_word(target, " "));
  const char* space = capture::end_of_probe_word(place, ":") < place.size() ? "u" : "k";
  if (*space == 'k' && place.find('/') != std::string::npos)
    throw Error(ErrorKind::Usage, fmt::format("name a function of {0}, as in {0}:main", printable(place)));
  const std::string head = fmt::format("{}probe:{}", space, place);
  const std::string arguments = place != target              ? target.substr(place.size())
                                : can_fetch_parameters(head) ? " $params"
                                                             : "";
  return {head + arguments + " $frame", without_stack(fmt::format("{}retprobe:{} $frame", space, place))};
}

// Calls come far faster than samples do.
std::string buffer_size_for_calls() {
  constexpr size_t kMegabytesInAll = 256;
  return fmt::format("{}M", std::clamp<size_t>(std::bit_floor(kMegabytesInAll / capture::online_cpus().size()), 2, 32));
}

// The recorder can tell which calls are a thread's slowest, but not which of them a filter will leave.
bool keeps_whole_threads(const samples::FilterOptions& filter) {
  return filter.comms.empty() && filter.objects.empty() && filter.symbols.empty() && filter.cpus.empty() &&
         filter.time.empty() && filter.where.empty();
}

class LatencyAction final : public Action {
 public:
  void declare(Options& options) override {
    input_.declare_input(options);
    options.list("--by", "NAME,...", "split the calls by arguments, or by result, comm, pid or another attribute",
                 latency_.by);
    options.value("--key", "FIELD", "pair two events by this field of both, and not by their thread", key_);
    options.number("--slowest", "N", "how many of the slowest calls to list (default 5)", latency_.slowest);
    options.number("-E,--entries", "N", "how many rows to show (default 20)", most_rows_);
    options.flag("--json", "print JSON", json_);
    options.value("-o,--output", "FILE", "when recording: keep the recording",
                  [this](const std::string& path) { recording_.keep_as(path); });
    recording_.declare_without_rate(options);
    input_.declare_filters(options);
    input_.declare_symbols(options);
    options.take_operands_before_command(targets_);
  }

  int run(const Arguments& command) override {
    const bool records = !recording_.subject(command, input_).empty();
    Arguments words{"--switch-events", "-c", "1", "-m", buffer_size_for_calls()};
    if (records && targets_.empty())
      throw Error(ErrorKind::Usage, "name what to time: a kernel function, FILE:FUNCTION, or BEGIN..END");
    for (const std::string& target : records ? targets_ : Arguments()) {
      for (const std::string& event : events_of_target(target)) words.insert(words.end(), {"-e", event});
    }
    recording_.record_with(words);
    const bool knows_slowest = key_.empty() && keeps_whole_threads(input_.session_options.filter);
    recording_.time_calls({knows_slowest ? std::optional(latency_.slowest) : std::nullopt});
    input_.points_to_doctor = false;
    return recording_.with(command, input_, json_, [this] { report(); });
  }

 private:
  void report() {
    Arguments names = targets_;
    for (std::string& name : names) {
      if (samples::find_pair_mark(name) == std::string::npos) name.resize(capture::end_of_probe_word(name, " "));
    }
    input_.session_options.filter.events = {std::string(samples::kCallEvent)};
    input_.session_options.stages = {[&](samples::Query& query) {
      std::vector<samples::CallPair> pairs = samples::choose_call_pairs(query.header(), names);
      for (samples::CallPair& pair : pairs) pair.key = key_;
      return analysis_.make_stage(query, std::move(pairs));
    }};
    latency::LatencyReport result = analysis_.report(input_.open(), latency_);
    TextBuffer out;
    json_ ? format::append_calls_json(out, result) : format::append_calls_text(out, result, most_rows_);
    input_.end_progress();
    standard_output().flush(out);
    input_.finish();
  }

  latency::LatencyAnalysis analysis_;
  StackInput input_;
  TemporaryRecording recording_;
  Arguments targets_;
  latency::LatencyOptions latency_;
  std::string key_;
  size_t most_rows_ = 20;
  bool json_ = false;
};

}  // namespace

Command latency_command() {
  return {.name = "latency",
          .summary = "Tell how long the calls of a function take, and show the slowest",
          .operands = "TARGET... [-- COMMAND...]",
          .examples = "perfly latency 'libc:malloc size=$arg1' --by size -- make",
          .make = make_action<LatencyAction>};
}

}  // namespace perfly::cli
