#include "base/error.h"
#include "cli/console.h"
#include "cli/input_options.h"
#include "cli/reader_options.h"
#include "cli/script/event_dumps.h"
#include "cli/script/script_action.h"
#include "cli/script/script_file_options.h"
#include "cli/script/trace_views.h"
#include "format/header_text.h"
#include "script/script.h"

namespace perfly::cli {
namespace {

class ScriptAction : public Action {
 public:
  void declare(Options& options) override {
    input_.declare_input(options);
    options.value(
        "-F,--fields", "[KIND:]FIELD,...",
        "what to print, or +FIELD and -FIELD to change the default; KIND is hw, sw, trace, raw, break or synth",
        [this](const std::string& text) { script_.fields.apply(text); });
    options.flag("--json", "print one JSON object a line", script_.json);
    options.flag("-G,--no-call-graph,--hide-call-graph", "print the sampled address in place of the stack",
                 script_.hide_call_graph);
    options.list("--stop-bt", "NAME,...", "end stacks at these functions", script_.stop_symbols);
    options.flag("--full-source-path", "print srcline's files with their folders", script_.full_source_path);
    options.flag("--ns", "print times in nanoseconds", script_.nanoseconds);
    options.flag("--reltime", "count times from the first line", relative_time_);
    options.flag("--deltatime", "count each time from the line before", delta_time_);
    options.flag("--header", "print the recording's header first", header_);
    options.flag("--header-only", "print nothing but the header", header_only_);
    options.flag("-I,--show-info", "add the machine's topology to the header", full_header_);
    options.flag("--show-task-events", "print COMM, FORK and EXIT records too", script_.task_events);
    options.flag("--show-mmap-events", "print MMAP records too", script_.mmap_events);
    options.flag("--show-switch-events", "print context switch records too", script_.switch_events);
    options.flag("--show-lost-events", "print LOST records too", script_.lost_events);
    options.flag("--show-namespace-events", "print NAMESPACES records too", script_.namespace_events);
    options.flag("--show-cgroup-events", "print CGROUP records too", script_.cgroup_events);
    options.flag("--show-bpf-events", "print BPF_EVENT and KSYMBOL records too", script_.bpf_events);
    options.flag("--show-text-poke-events", "print TEXT_POKE and KSYMBOL records too", script_.text_poke_events);
    options.flag("--show-round-events", "print FINISHED_ROUND records too", script_.round_events);
    options.flag("--show-kernel-path", "name the kernel by the file that was found for it", script_.kernel_path);
    options.flag("-L,--Latency", "narrow columns for the thread's name and the CPU", script_.narrow);
    options.flag("--per-event-dump", "write each event's samples to RECORDING.EVENT.dump", by_event_);
    options.flag("-D,--dump-raw-trace", "print every record, as report -D does", dump_);
    declare_verbose(options, verbose_);
    declare_event_switch(options, switch_);
    input_.declare_filters(options);
    input_.declare_events(options, itrace::Purpose::Script);
    input_.declare_symbols(options);
    declare_symbol_habits(options, input_);
    trace_views_.declare(options, script_);
    declare_unsupported(options);
    script_file_.declare(options);
  }

  int run(const Arguments& operands) override {
    using TimeBase = script::ScriptOptions::TimeBase;
    if (relative_time_ && delta_time_) throw Error(ErrorKind::Usage, "--reltime and --deltatime exclude each other");
    if (script_.json && (header_ || header_only_)) throw Error(ErrorKind::Usage, "--json cannot print the header");
    script_.time_base = relative_time_ ? TimeBase::First : delta_time_ ? TimeBase::Previous : TimeBase::Absolute;

    if (script_.json && dump_) throw Error(ErrorKind::Usage, "-D has no JSON form");

    add_event_switch(switch_, input_);
    trace_views_.apply(script_, input_.session_options.itrace);
    if (dump_) input_.session_options.itrace.is_enabled = false;
    // Only with their files does perf print the samples of guests.
    symbols::GuestFiles& guest = input_.session_options.symbols.guest;
    guest.like_perf |= !(guest.kallsyms + guest.modules + guest.vmlinux + guest.mount).empty();
    if (const std::optional<int> status = script_file_.run(input_, operands)) return *status;
    samples::Query& query = input_.open();
    input_.end_progress();
    const Output out = standard_output();
    if (header_ || header_only_) {
      TextBuffer text;
      format::append_header_text(text, query.header(), full_header_);
      out.flush(text);
    }
    if (header_only_) {
      input_.finish();
      return 0;
    }
    dump_ ? dump_records(query) : print_samples(query, out);
    if (verbose_) note_what_was_read(query);
    if (query.tally().count(perfdata::RecordType::Sample) == 0)
      query.diagnostics().note("the recording has no samples");
    input_.finish();
    return 0;
  }

 private:
  static void declare_unsupported(Options& options) {
    options.unsupported("--max-blocks", "--insn-trace lists the instructions of a hardware trace");
    options.unsupported("--guest-code", "give the program as --guestvmlinux");
    for (const char* names : {"--dlfilter", "--dlarg", "--list-dlfilters"})
      options.unsupported(names, "choose samples with --where");
    options.unsupported("--xed", "use -F +disasm");
    options.unsupported("--addr-range", "use --where 'ip >= START && ip < END'");
    options.unsupported("--stitch-lbr", "record whole stacks with -g");
    options.unsupported("--dump-unsorted-raw-trace", "-D gives each record's offset in the file");
    options.unsupported("--debug-mode", "`perfly doctor` checks a recording");
    options.unsupported("-a,--all-cpus", "record with `perfly record -a` first");
  }

  void print_samples(samples::Query& query, const Output& out) {
    std::optional<EventDumps> dumps;
    if (by_event_) {
      dumps.emplace(input_.path, query.header(), query.filter().events());
      script_.write_by_event = std::bind_front(&EventDumps::write, &*dumps);
    }
    script::write_script(query, script_, [&out](std::string_view text) { out.write(text); });
    if (dumps) dumps->commit();
  }

  InputOptions input_;
  script::ScriptOptions script_;
  ScriptFileOptions script_file_;
  TraceViews trace_views_;
  bool relative_time_ = false;
  bool delta_time_ = false;
  bool header_ = false;
  bool header_only_ = false;
  bool full_header_ = false;
  bool by_event_ = false;
  bool dump_ = false;
  bool verbose_ = false;
  samples::EventSwitchOptions switch_;
};

}  // namespace

std::unique_ptr<Action> make_script_action() { return make_action<ScriptAction>(); }

Command script_command() {
  return {.name = "script",
          .summary = "Print every sample, as perf's text or as JSON",
          .operands = "[ARGUMENT...]",
          .examples =
              "perfly script -F comm,tid,time,ip,sym\n"
              "perfly script --json --where 'prev_state != 0 && next_comm ~ \"kworker*\"'\n"
              "perf record -o - -e sched:sched_switch -- make | perfly script -i -",
          .make = make_script_action};
}

}  // namespace perfly::cli
