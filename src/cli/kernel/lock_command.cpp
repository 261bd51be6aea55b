// `perfly lock`.
#include "base/error.h"
#include "base/temporary_file.h"
#include "base/text.h"
#include "cli/capture/run_record.h"
#include "cli/console.h"
#include "cli/destination.h"
#include "cli/input_options.h"
#include "cli/kernel/kernel_recording.h"
#include "cli/option_helpers.h"
#include "cli/script/script_action.h"
#include "format/kernel/lock_report.h"

namespace perfly::cli {
namespace {

using locks::Figure;

void prepare_lock_capture(capture::CaptureOptions& capture, Diagnostics& diagnostics) {
  capture.events.push_back({"lock-wait"});
  capture::CallGraph& stacks = capture.sampling.call_graph;
  if (stacks.method == capture::CallGraph::Method::None) stacks.method = capture::CallGraph::Method::Best;
  expand_kernel_events(capture, diagnostics);
}

class LockTableAction : public Action {
 protected:
  void declare_table(Options& options, std::string_view default_key) {
    input_.points_to_doctor = false;
    input_.declare_input(options);
    contention_.sort = locks::parse_figure(default_key);
    options.value("-k,--key", "KEY",
                  fmt::format("sort by acquired, contended, avg_wait, wait_total, wait_max or wait_min (default: {})",
                              default_key),
                  [this](const std::string& text) { contention_.sort = locks::parse_figure(text); });
    options.value("-F,--field", "KEY,...", "show these columns, named as for -k", [this](const std::string& text) {
      style_.columns.clear();
      for (const std::string_view word : split(text, ',')) style_.columns.push_back(locks::parse_figure(word));
    });
    options.flag("-t,--threads", "a row for each thread", by_thread_);
    options.number("-E,--entries", "N", "show only so many rows", contention_.most_rows);
    options.flag("-q,--quiet", "leave out the heading", [this](bool on) { style_.has_heading = !on; });
    options.flag("--json", "print JSON", json_);
    input_.declare_filters(shared_);
    input_.declare_symbols(shared_);
    for (const char* names : {"--time", "--symfs", "--kallsyms", "--vmlinux"}) borrow_option(shared_, options, names);
    options.unsupported("-D,--dump-raw-trace", "use 'perfly lock script'");
  }

  void settle_table() {
    if (by_thread_) contention_.grouping = locks::Grouping::Thread;
    if (std::ranges::count(style_.columns, contention_.sort) == 0) style_.columns.push_back(contention_.sort);
    locks::check_options(contention_);
  }

  void write_table(Destination& destination, decltype(format::append_lock_report) append_text) {
    const locks::Contention contention = locks::measure_contention(input_.open(), contention_);
    TextBuffer text;
    json_ ? format::append_lock_json(text, contention) : append_text(text, contention, style_);
    input_.end_progress();
    destination.output().flush(text);
    destination.commit();
    input_.finish();
  }

  InputOptions input_;
  Options shared_;
  locks::ContentionOptions contention_;
  format::LockStyle style_;
  std::string output_ = "-";
  bool by_thread_ = false;
  bool json_ = false;
};

class LockReportAction final : public LockTableAction {
 public:
  void declare(Options& options) override {
    style_.columns = {Figure::Acquired,  Figure::Contended, Figure::AverageWait,
                      Figure::TotalWait, Figure::MaxWait,   Figure::MinWait};
    declare_table(options, "acquired");
    options.flag("-c,--combine-locks", "one row for all locks of a name", combines_);
    options.value("-o,--output", "FILE", "write here and not to standard output", output_);
    for (const char* names : {"--comms", "-p,--pid", "--tid", "-C,--cpu"}) borrow_option(shared_, options, names);
    options.unsupported("-v,--verbose", "'perfly lock contention -v' shows stacks");
  }

  int run(const Arguments& /*operands*/) override {
    contention_.grouping = combines_ ? locks::Grouping::LockName : locks::Grouping::Lock;
    settle_table();
    Destination destination(output_, {&input_.path, 1}, readers_of_input(input_.path));
    write_table(destination, format::append_lock_report);
    return 0;
  }

 private:
  bool combines_ = false;
};

class LockContentionAction final : public LockTableAction {
 public:
  void declare(Options& options) override {
    options.stop_at_first_operand();
    style_.columns = {Figure::Contended, Figure::TotalWait, Figure::MaxWait, Figure::AverageWait};
    declare_table(options, "wait_total");
    options.flag("-l,--lock-addr", "a row for each lock", by_lock_);
    options.flag("-v,--verbose", "show each row's stack", style_.shows_stacks);
    options.value("--output", "FILE", "write here and not to standard output", output_);
    borrow_option(shared_, options, "-c,--comms");
    declare_choices(options);
    options.number("--max-stack", "N", "tell stacks apart by so many frames (default: 8)", contention_.stack_depth);
    options.number("--stack-skip", "N", "look for the caller beyond so many frames (default: 0)",
                   contention_.stack_skip);
    options.value("-x,--field-separator", "TEXT", "print CSV, with times in nanoseconds", style_.separator);

    Options targets;
    declare_target_options(targets, target_);
    for (const char* names : {"-p,--pid", "--tid", "-u,--uid", "--descendants", "-a,--all-cpus", "-C,--cpu",
                              "-G,--cgroup-filter,--cgroup", "--no-inherit"})
      borrow_option(targets, options, names);
    options.flag("-b,--use-bpf", "measure live, also without a command or a target", wants_live_);
    options.value("-M,--map-nr-entries", "N", "", [](const std::string&) {});  // no table here has a fixed size
    options.unsupported("-o,--lock-owner", "-l shows the locks, and -t the threads that wait");
    options.unsupported("--lock-cgroup", "-G measures one cgroup");
  }

  int run(const Arguments& command) override {
    if (by_lock_ && by_thread_) throw Error(ErrorKind::Usage, "-l and -t exclude each other");
    if (style_.separator.find_first_of(":+.") != std::string::npos)
      throw Error(ErrorKind::Usage, "the separator may not have ':', '+' or '.', which the columns hold");
    if (!input_.path.empty() && (!command.empty() || wants_live_))
      throw Error(ErrorKind::Usage, "-i reads a recording, so it cannot go with a command or -b");
    if (by_lock_) contention_.grouping = locks::Grouping::Lock;
    settle_table();
    const bool is_live = input_.path.empty() && (wants_live_ || !command.empty() || target_.is_chosen());
    Destination destination(output_, {&input_.path, 1}, is_live ? Readers::owner() : readers_of_input(input_.path));
    if (is_live) return measure_live(command, destination);
    filter_by_target(target_, input_.session_options.filter);
    write_table(destination, format::append_lock_contention);
    return 0;
  }

 private:
  void declare_choices(Options& options) {
    const auto adder = [](std::vector<std::string>& list) {
      return [&list](const std::string& text) {
        const size_t before = list.size();
        for (const std::string_view item : split(text, ',')) {
          if (!trim(item).empty()) list.emplace_back(trim(item));
        }
        if (list.size() == before) throw Error(ErrorKind::Usage, "the list is empty");
      };
    };
    options.value("-Y,--type-filter", "TYPE,...", "only these types, as spinlock, mutex, rwsem or rwsem:W",
                  adder(contention_.types));
    options.value("-L,--lock-filter", "LOCK,...", "only the locks of these names or addresses",
                  adder(contention_.locks));
    options.value("-S,--callstack-filter", "TEXT,...", "only stacks with a function whose name holds one of these",
                  adder(contention_.functions));
  }

  int measure_live(const Arguments& command, Destination& destination) {
    const FileDescriptor recording = open_temporary_file();
    input_.path = descriptor_path(recording);
    input_.is_kept = false;
    Arguments words{"-o", input_.path, "--no-summary", "--no-buildid-cache", "--call-graph", "fp"};
    std::ranges::copy(target_arguments(target_), std::back_inserter(words));
    words.emplace_back("--");
    words.insert(words.end(), command.begin(), command.end());
    const capture::ExitStatus status = run_record(words, json_ && output_ == "-", prepare_lock_capture);
    write_table(destination, format::append_lock_contention);
    return pass_on(status);
  }

  capture::Target target_;
  bool by_lock_ = false;
  bool wants_live_ = false;
};

}  // namespace

Command lock_command() {
  return {.name = "lock",
          .summary = "Find out which of the kernel's locks threads wait for",
          .examples =
              "perfly lock contention -- make\n"
              "perfly lock record -- make\nperfly lock contention -l",
          .subcommands = {
              {.name = "record",
               .summary = "Record the waits for the kernel's locks, with their stacks",
               .operands = "[--] [COMMAND [ARGUMENT...]]",
               .examples = "perfly lock record -- make\nperfly lock record -a -- sleep 5",
               .make = [] { return make_record_action(prepare_lock_capture); }},
              {.name = "contention",
               .summary = "Show the waits by caller, by lock or by thread, live or from a recording",
               .operands = "[--] [COMMAND [ARGUMENT...]]",
               .examples = "perfly lock contention -p 1234 -- sleep 5\nperfly lock contention -v -E 3 -Y rwsem,mutex",
               .make = make_action<LockContentionAction>},
              {.name = "report",
               .summary = "Show each lock's waits in a recording",
               .examples = "perfly lock report -k wait_total -E 10",
               .make = make_action<LockReportAction>},
              {.name = "script", .summary = "Print every event, as perfly script does", .make = make_script_action}}};
}

}  // namespace perfly::cli
