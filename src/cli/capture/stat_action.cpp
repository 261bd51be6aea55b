#include "cli/capture/stat_action.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "capture/kernel/system_files.h"
#include "capture/stat/count_writer.h"
#include "capture/stat/counter.h"
#include "capture/vendor/processor_id.h"
#include "cli/capture/capture_options.h"
#include "cli/capture/control_options.h"
#include "cli/capture/count_printer.h"
#include "cli/capture/event_choice_options.h"
#include "cli/capture/stat_report_action.h"
#include "cli/capture/target_options.h"
#include "cli/console.h"

namespace perfly::cli {
namespace {

template <class Id>
std::string comma_separated_ids(const std::vector<Id>& ids) {
  std::string text;
  for (const Id id : ids) text += fmt::format("{}{}", text.empty() ? "" : ",", static_cast<int>(id));
  return text;
}

std::string counted_subject(const capture::Target& target) {
  if (!target.process_names.empty()) return fmt::format("process '{}'", printable(join(target.process_names, ",")));
  if (!target.user.empty()) return fmt::format("user '{}'", printable(target.user));
  if (!target.pids.empty()) return fmt::format("process id '{}'", comma_separated_ids(target.pids));
  if (!target.tids.empty()) return fmt::format("thread id '{}'", comma_separated_ids(target.tids));
  if (!target.cpus.empty()) return fmt::format("'CPU(s) {}'", comma_separated_ids(target.cpus));
  return target.is_system_wide() ? "'system wide'" : fmt::format("'{}'", join(target.command, " "));
}

// The same target, as a shell takes it after `perfly record`.
std::string target_for_shell(const capture::Target& target) {
  Arguments words = target_arguments(target);
  if (!target.command.empty()) words.emplace_back("--");
  words.insert(words.end(), target.command.begin(), target.command.end());
  for (std::string& word : words) {
    const auto is_plain = [](char letter) {
      return std::isalnum(letter & 0xff) != 0 || std::string_view("-_./=,:+@%").find(letter) != std::string_view::npos;
    };
    if (!word.empty() && std::ranges::all_of(word, is_plain)) continue;
    for (size_t quote = 0; (quote = word.find('\'', quote)) != std::string::npos; quote += 4)
      word.replace(quote, 1, R"('\'')");
    word = fmt::format("'{}'", word);
  }
  return words.empty() ? "-a" : join(words, " ");
}

class StatAction : public Action {
 public:
  explicit StatAction(bool records) : records_(records) {}

  void declare(Options& options) override {
    options.stop_at_first_operand();
    declare_event_choice(options, choice_);
    declare_target_options(options, count_.target);
    options.flag("-i", "", [this](bool) { count_.target.inherit = false; });
    options.number("-r,--repeat", "N", "run the command N times and show the spread; 0 until Ctrl-C", runs_);
    options.value("--pre", "COMMAND", "run this shell command before each run", before_);
    options.value("--post", "COMMAND", "run this shell command after each run", after_);
    options.flag("-S,--sync", "write the disks' caches out before each run", syncs_);
    options.number("-I,--interval-print", "MS", "show the counts of each interval", count_.interval_milliseconds);
    options.number("--interval-count", "N", "end after N intervals", count_.interval_count);
    options.flag("-s,--summary", "after the intervals, show the totals", summarizes_);
    options.number("--timeout", "MS", "end after so many milliseconds", count_.timeout_milliseconds);
    declare_control_options(options, count_.control);
    options.flag("-v,--verbose", "show raw counts and metrics' formulas; twice, each event's attributes",
                 [this](bool on) { verbosity_ = on ? verbosity_ + 1 : 0; });
    printer_.declare(options);
    printer_.declare_live(options);
    if (records_) {
      options.value("-o,--output", "FILE", "store the counts here, or with - on standard output (default: perf.data)",
                    recording_path_);
    } else {
      printer_.declare_output_file(options);
    }
  }

  int run(const Arguments& operands) override {
    // As in perf, options may come before these two words.
    const std::string first = records_ || operands.empty() ? "" : operands.front();
    if (first == "report") return run_with_options(*make_stat_report_action(&printer_), operands);
    if (first == "record") {
      records_ = true;
      if (std::string path = printer_.take_path(); !path.empty()) recording_path_ = std::move(path);
      return run_with_options(*this, operands);
    }
    prepare(operands);
    std::vector<capture::Snapshot> runs;
    capture::ExitStatus status;
    for (bool again = true; again;) {
      if (const capture::ExitStatus failure = run_hook("--pre", before_); failure.as_shell_status() != 0) {
        status = failure;
        break;
      }
      if (syncs_) sync();
      capture::CountResult result = capture::count(count_, diagnostics_);
      if (verbosity_ > 0) tell_raw_counts(result.totals);
      const capture::ExitStatus failure = run_hook("--post", after_);
      if (status.as_shell_status() == 0) status = result.command.as_shell_status() != 0 ? result.command : failure;
      // An interrupted run would distort the mean of the others.
      if (runs.empty() || !result.was_signalled) runs.push_back(std::move(result.totals));
      again = !result.was_signalled && failure.as_shell_status() == 0 && runs.size() != runs_;
    }
    if (!runs.empty()) conclude(runs);
    return pass_on(status);
  }

 private:
  static int run_with_options(Action& action, const Arguments& words) {
    Options options;
    action.declare(options);
    return action.run(options.parse({words.begin() + 1, words.end()}));
  }

  void prepare(const Arguments& operands) {
    capture::Target& target = count_.target;
    capture::PlaceOptions& places = printer_.table.places;
    target.command = operands;
    if (!target.tids.empty()) target.inherit = target.inherit.value_or(true);  // as in perf, and unlike in `record`
    target.thread_by_thread = places.grouping == capture::CountGrouping::ByThread;
    target.all_cpus |= !choice_.cgroup_patterns.empty() && !target.is_chosen();
    check_options();
    count_.supervision = interactive_supervision();
    count_.supervision.measure_shutdown = true;
    count_.supervision.command_output_to_stderr = records_ && recording_path_ == "-";
    printer_.is_quiet |= count_.supervision.command_output_to_stderr;
    if (printer_.is_quiet) count_.control.announce = {};
    printer_.table.hide_zeros = target.thread_by_thread && target.is_system_wide();
    printer_.style.only_metrics |= choice_.metrics.topdown_levels.has_value();
    printer_.open();

    count_.counted = capture::choose_counted_events(choice_, target, count_.control.is_delayed(), diagnostics_);
    printer_.table.metrics = count_.counted.metrics;
    const auto is_per_core = [](const capture::EventSpec& event) { return event.terms.per_core; };
    if (is_by_topology(places.grouping) || std::ranges::any_of(count_.counted.events, is_per_core)) check_topology();
    if (verbosity_ > 0) tell_choice();
    tell_diagnostics();

    if (records_) {
      count_.on_open = [this](const capture::Snapshot& shape) {
        writer_.emplace(
            capture::CountWriter::Options{recording_path_, std::string(version()), count_.interval_milliseconds}, shape,
            printer_.table);
      };
    }
    count_.on_interval = [this](const capture::Snapshot& interval, const capture::Snapshot& totals, uint64_t time) {
      tell_failure_at_once([&] {
        if (writer_) writer_->write_interval(totals, time);
        printer_.print_interval(interval, time, diagnostics_);
      });
    };
  }

  void check_options() const {
    const capture::Target& target = count_.target;
    const auto refuse_if = [](bool condition, const char* message) {
      if (condition) throw Error(ErrorKind::Usage, message);
    };
    const capture::CountGrouping grouping = printer_.table.places.grouping;
    const bool has_cpus = target.is_system_wide() || !target.cpus.empty();
    const bool has_cgroups = !target.cgroups.empty() || !choice_.cgroup_patterns.empty();
    const bool has_intervals = count_.interval_milliseconds != 0;
    refuse_if(runs_ != 1 && target.command.empty(), "-r needs a command to repeat");
    refuse_if(runs_ != 1 && has_intervals, "-r and -I exclude each other");
    refuse_if(runs_ != 1 && records_, "'stat record' stores one run, so it takes no -r");
    refuse_if(runs_ == 1 && printer_.style.lists_runs, "--table needs -r");
    refuse_if(count_.interval_count != 0 && !has_intervals, "--interval-count needs -I");
    refuse_if(grouping == capture::CountGrouping::ByCpu && !has_cpus, "-A needs -a or -C");
    refuse_if(is_by_topology(grouping) && !has_cpus, "--per-core and its kin need -a or -C");
    refuse_if(target.thread_by_thread && has_cgroups, "--per-thread and cgroups exclude each other");
    refuse_if(target.thread_by_thread && target.follows_command(), "--per-thread needs -p, -t or -a");
    refuse_if(!choice_.cgroup_patterns.empty() && !target.cgroups.empty(),
              "-G and --for-each-cgroup exclude each other");
    refuse_if(!choice_.cgroup_patterns.empty() && target.names_tasks(),
              "--for-each-cgroup measures whole CPUs, so it cannot go with -p or -t");
    refuse_if(choice_.only_user && choice_.only_kernel, "--all-user and --all-kernel exclude each other");
    refuse_if(choice_.counts_nothing && !choice_.metrics.is_empty(),
              "--null opens no counters, so there can be no metrics");
    refuse_if(choice_.counts_nothing && records_, "--null leaves nothing to record");
    refuse_if(has_cgroups && records_, "perf's file has no place for cgroups; store their counts with -j and -o");
    refuse_if(!printer_.table.scale && !choice_.metrics.is_empty(),
              "metrics need scaled counts, so they cannot go with --no-scale");
  }

  // Before the command runs, since a cache that is not there would cost its counts.
  void check_topology() {
    capture::PlaceOptions& options = printer_.table.places;
    options.layout = capture::read_cpu_layout();
    const std::map<Tid, std::string> no_threads;
    capture::CountPlaces places(options, no_threads);
    for (const int cpu : capture::cpus_of(count_.target)) places.row_of({cpu}, false);
  }

  capture::ExitStatus run_hook(std::string_view option, const std::string& command) const {
    if (command.empty()) return {};
    capture::Supervisor supervisor({.command = {"/bin/sh", "-c", command}}, count_.supervision);
    supervisor.start();
    while (supervisor.wait(-1)) {
    }
    capture::ExitStatus status = supervisor.finish();
    // A hook that survives Ctrl-C must not make the runs go on.
    if (supervisor.was_signalled() && status.as_shell_status() == 0) status.code = 128 + SIGINT;
    if (status.as_shell_status() != 0)
      tell(fmt::format("the command of {} ended with status {}", option, status.as_shell_status()));
    return status;
  }

  void conclude(std::span<const capture::Snapshot> runs) {
    if (writer_) writer_->finish(runs.front());
    tell_diagnostics();
    if (count_.interval_milliseconds == 0 || summarizes_)
      printer_.print_totals(runs, counted_subject(count_.target), diagnostics_);
    if (choice_.metrics.topdown_levels) printer_.print_bottlenecks(runs, target_for_shell(count_.target));
    tell_diagnostics();
  }

  void tell_diagnostics() {
    if (!printer_.is_quiet) tell(diagnostics_);
  }

  void tell_choice() const {
    TextBuffer text;
    text.print("Using CPUID {}\n", printable(capture::processor_id(0)));
    if (count_.counted.metrics) {
      for (const capture::PlannedMetric& metric : count_.counted.metrics->metrics) {
        text.print("metric expr {} for {}\n", printable(metric.definition.formula.text), printable(metric.label));
        for (const auto& [alias, meaning] : metric.definition.formula.aliases) {
          if (!alias.starts_with("DURATION")) text.print("  {} = {}\n", printable(alias), printable(meaning));
        }
      }
    }
    if (verbosity_ > 1) format::write_counter_attributes(text, count_.counted.events);
    Output(STDERR_FILENO, "standard error").flush(text);
  }

  void tell_raw_counts(const capture::Snapshot& counts) const {
    TextBuffer text;
    format::write_raw_counts(text, counts, verbosity_ > 1);
    Output(STDERR_FILENO, "standard error").flush(text);
  }

  bool records_;
  capture::EventChoice choice_;
  capture::CountOptions count_;
  CountPrinter printer_;
  Diagnostics diagnostics_;
  std::string recording_path_ = "perf.data";
  std::optional<capture::CountWriter> writer_;
  std::string before_, after_;
  uint32_t runs_ = 1;
  unsigned verbosity_ = 0;
  bool syncs_ = false;
  bool summarizes_ = false;
};

}  // namespace

std::unique_ptr<Action> make_stat_action() { return std::make_unique<StatAction>(false); }
std::unique_ptr<Action> make_stat_record_action() { return std::make_unique<StatAction>(true); }

}  // namespace perfly::cli
