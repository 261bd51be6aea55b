// The options that every command which reads a recording shares, and the session that they open.
#pragma once

#include <memory>
#include <string>

#include "cli/options.h"
#include "cli/progress.h"
#include "samples/query.h"

namespace perfly::cli {

// What is read without -i: "-" if standard input is a pipe, and otherwise perf.data.
std::string default_input_path();
// Whether that is there.
bool has_default_input();

// --guestkallsyms, --guestmodules, --guestvmlinux and --guestmount.
void declare_guest_files(Options& options, symbols::GuestFiles& files);

class InputOptions {
 public:
  InputOptions() { session_options.itrace.is_enabled = false; }
  // Tells the diagnostics of a run that ended in an error, since they may explain it.
  ~InputOptions();

  // -i, -f and --jobs.
  void declare_input(Options& options);
  // The last two alone, for a command that names its recordings in another way.
  void declare_reading(Options& options);
  // --symfs, --kallsyms, --vmlinux, the guests' files, --demangle, --inline and --max-stack.
  void declare_symbols(Options& options);
  // --comms, --dsos, --symbols, --pid, --tid, --cpu, --host, --guest, --time and --where.
  void declare_filters(Options& options);
  // --event, --off-cpu, --wall and the next two.
  void declare_events(Options& options, itrace::Purpose purpose = itrace::Purpose::Report);
  // --itrace and --no-itrace. Only a command that has them decodes hardware traces.
  void declare_itrace(Options& options, itrace::Purpose purpose);
  void declare_wall(Options& options);

  // The session lives as long as this object. Its progress is shown on a terminal.
  samples::Query& open();
  samples::Query& open(std::unique_ptr<perfdata::Recording> recording);
  // Once it is open.
  samples::Query& query() { return *session_; }
  // Removes the progress line; call it before printing. Commands that print as they read call it before the run.
  void end_progress() { progress_.end(); }
  // Tells what was stepped over, once the work is done.
  void finish();

  std::string path;  // empty for perf.data, or for standard input if that is a pipe
  bool force = false;
  bool points_to_doctor = true;  // whether `finish` does so for a recording with many flaws
  bool is_kept = true;           // false for a recording that is removed once it has been read
  samples::QueryOptions session_options;

 private:
  Progress progress_;
  std::unique_ptr<samples::Query> session_;
};

}  // namespace perfly::cli
