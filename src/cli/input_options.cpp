#include "cli/input_options.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <exception>

#include "base/error.h"
#include "base/line_ends.h"
#include "base/text.h"
#include "cli/console.h"

namespace perfly::cli {
namespace {

// An empty list, as from --pid "$(pidof gone)", would choose everything.
std::string_view require_items(std::string_view list) {
  if (split(list, ',').empty()) throw Error(ErrorKind::Usage, "the list is empty");
  return list;
}

// A comma inside brackets belongs to a C++ name. perf's file://PATH gives one item a line.
void add_filter_names(std::string_view text, std::vector<std::string>& names) {
  const auto add = [&](std::string_view item) {
    if (!item.starts_with("file://")) {
      if (!item.empty()) names.emplace_back(item);
      return;
    }
    const std::string content = without_bare_cr(read_file(std::string(item.substr(7))));
    if (content.find('\0') != std::string::npos) {
      throw Error::in_file(ErrorKind::Usage, item.substr(7), "it has NUL bytes, as UTF-16 has; save the list as UTF-8");
    }
    const size_t before = names.size();
    LineReader lines(content);
    for (std::string_view line; lines.next(line);) {
      if (!trim(line).empty()) names.emplace_back(trim(line));
    }
    if (names.size() == before) throw Error::in_file(ErrorKind::Usage, item.substr(7), "it lists no names");
  };
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '<' || text[at] == '(') ++depth;
    if (text[at] == '>' || text[at] == ')') depth = std::max(depth - 1, 0);
    if (text[at] == ',' && depth == 0) add(text.substr(start, at - start)), start = at + 1;
  }
  // Brackets that do not pair up are those of an operator.
  for (const std::string_view item : depth == 0 ? std::vector{text.substr(start)} : split(text.substr(start), ','))
    add(item);
}

void add_filter_ids(std::string_view text, std::vector<int32_t>& ids) {
  for (const std::string_view item : split(text, ',')) {
    const auto id = parse_signed(trim(item));
    if (!id || *id < -1 || *id > INT32_MAX) throw Error(ErrorKind::Usage, fmt::format("'{}' is not a number", item));
    ids.push_back(static_cast<int32_t>(*id));
  }
}

void check_input_owner(const std::string& path) {
  struct stat status{};
  if (path == "-" || stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) return;
  if (status.st_uid != 0 && status.st_uid != geteuid()) {
    throw Error::in_file(ErrorKind::Permission, path, "not owned by you or by root; use -f to read it all the same");
  }
}

}  // namespace

void declare_guest_files(Options& options, symbols::GuestFiles& files) {
  options.value("--guestkallsyms", "FILE", "a copy of a guest's /proc/kallsyms", files.kallsyms);
  options.value("--guestmodules", "FILE", "a copy of a guest's /proc/modules", files.modules);
  options.value("--guestvmlinux", "FILE", "a guest's kernel image", files.vmlinux);
  options.value("--guestmount", "DIR", "has each guest's root under the pid that runs it", files.mount);
}

std::string default_input_path() {
  struct stat status{};
  const bool piped = fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
  return piped ? "-" : "perf.data";
}

bool has_default_input() {
  const std::string path = default_input_path();
  return path == "-" || access(path.c_str(), F_OK) == 0;
}

InputOptions::~InputOptions() { finish(); }

void InputOptions::declare_input(Options& options) {
  options.value("-i,--input", "FILE", "the recording: a file, a directory, an archive, or - (default: perf.data)",
                path);
  declare_reading(options);
}

void InputOptions::declare_reading(Options& options) {
  options.flag("-f,--force", "read a file that another user owns", force);
  options.number("--jobs", "N", "threads to use (default: up to one for each CPU, by the size of the recording)",
                 session_options.jobs);
}

void InputOptions::declare_symbols(Options& options) {
  symbols::SymbolOptions& symbols = session_options.symbols;
  options.value("--symfs", "DIR", "look for binaries below this folder", symbols.symfs);
  options.value("--kallsyms", "FILE", "the recorded kernel's symbols", symbols.kallsyms);
  options.value("-k,--vmlinux", "FILE", "the recorded kernel's image", symbols.vmlinux);
  declare_guest_files(options, symbols.guest);
  options.flag("--perf-guest-names", "name the threads and code of guests as perf does", symbols.guest.like_perf);
  options.flag("--demangle", "demangle C++ and Rust names (default)", symbols.demangle);
  options.flag("--inline", "show inlined functions in stacks (default)", session_options.stacks.inlined);
  options.number("--max-stack", "N", "the most frames to take of a stack (default: all)",
                 session_options.stacks.max_depth);
}

void InputOptions::declare_filters(Options& options) {
  samples::FilterOptions& filter = session_options.filter;
  const auto names = [](std::vector<std::string>& list) {
    return [&list](const std::string& text) { add_filter_names(require_items(text), list); };
  };
  const auto ids = [](std::vector<int32_t>& list) {
    return [&list](const std::string& text) { add_filter_ids(require_items(text), list); };
  };
  options.value("-c,--comms", "NAME,...", "only threads with these names", names(filter.comms));
  options.value("-d,--dsos", "NAME,...", "only samples in these objects", names(filter.objects));
  options.value("-S,--symbols", "NAME,...", "only samples in these functions", names(filter.symbols));
  options.value("--pid", "PID,...", "only these processes", ids(filter.pids));
  options.value("--tid", "TID,...", "only these threads", ids(filter.tids));
  options.value("-C,--cpu", "CPU,...", "only these CPUs, as in 0,2-5", filter.cpus);
  options.flag("--host", "take the host's samples (default)", filter.host);
  options.flag("--guest", "take the samples of virtual machines (default)", filter.guests);
  options.value("--time", "RANGE", "only this time: START,STOP in seconds, 10%/2 or 0%-10%", filter.time);
  options.value("--where", "EXPRESSION", "only samples whose attributes or tracepoint fields satisfy this",
                filter.where);
}

void InputOptions::declare_events(Options& options, itrace::Purpose purpose) {
  samples::FilterOptions& filter = session_options.filter;
  options.value("-e,--event", "NAME", "only this event; may be a pattern, and may be given again",
                [&filter](const std::string& name) { filter.events.push_back(name); });
  options.flag("--off-cpu", "only time spent blocked, as 'perfly record --off-cpu' records it", filter.off_cpu);
  declare_wall(options);
  declare_itrace(options, purpose);
}

void InputOptions::declare_itrace(Options& options, itrace::Purpose purpose) {
  itrace::TraceOptions& trace = session_options.itrace = itrace::default_trace_options(purpose);
  options.optional_value(
      "--itrace", "=LETTERS", "the samples to make of a hardware trace, as b for branches or i1000i for instructions",
      [&trace, purpose](const std::string& letters) { trace = itrace::parse_trace_options(letters, purpose); });
  options.flag("--no-itrace", "leave hardware traces undecoded", [&trace](bool off) { trace.is_enabled = !off; });
}

void InputOptions::declare_wall(Options& options) {
  options.flag("--wall", "running and blocked time as one event, after record --off-cpu", session_options.wall);
}

samples::Query& InputOptions::open() {
  if (path.empty()) path = default_input_path();
  if (!force) check_input_owner(path);
  return open(nullptr);
}

samples::Query& InputOptions::open(std::unique_ptr<perfdata::Recording> recording) {
  session_options.on_progress = [this](uint64_t done, uint64_t total) { progress_.update(done, total); };
  session_options.symbols.on_download = [this](std::string_view line) { progress_.set_detail(line); };
  session_ = recording ? std::make_unique<samples::Query>(std::move(recording), session_options)
                       : std::make_unique<samples::Query>(path, session_options);
  progress_.begin(session_->recording().name());
  return *session_;
}

void InputOptions::finish() {
  progress_.end();
  if (!session_) return;
  tell(session_->final_diagnostics());
  const double flawed = session_->flawed_share();
  // After an error or a closed pipe, the counts are of only a part.
  if (std::exchange(points_to_doctor, false) && std::uncaught_exceptions() == 0 &&
      flawed > session::kTolerableFlawedShare) {
    tell(fmt::format(
        "note: {:.0f}% of the samples are lost, lack a symbol or have a cut stack; {}`perfly doctor -i {}` tells why",
        100 * flawed, is_kept ? "" : "after `perfly record -g`, ",
        !is_kept                      ? "perf.data"
        : path.empty() || path == "-" ? "FILE"
                                      : printable(path)));
  }
}

}  // namespace perfly::cli
