#include "session/session.h"

#include <optional>

#include "base/error.h"
#include "base/parallel.h"
#include "session/pipeline.h"
#include "session/preloader.h"
#include "session/sequencer.h"

namespace perfly::session {
namespace {

// Beyond this the sequencer cannot keep them busy, and each has tables of its own.
constexpr unsigned kMostDefaultJobs = 32;
constexpr unsigned kMostJobs = 256;

SessionOptions completed(SessionOptions options, const perfdata::Header& header) {
  options.jobs = options.jobs == 0 ? std::min(available_cpus(), kMostDefaultJobs) : std::min(options.jobs, kMostJobs);
  options.symbols.arch = header.arch;
  options.symbols.kernel_release = header.machine.os_release;
  return options;
}

}  // namespace

struct Session::Pass {
  Pass(const perfdata::Header& header, symbols::ObjectStore& store) : finder(header, store), threads(finder) {}

  ObjectFinder finder;
  ThreadTable threads;
  std::optional<Sequencer> sequencer;
  std::optional<Preloader> preloader;
};

Session::Session(std::unique_ptr<perfdata::Recording> recording, SessionOptions options)
    : recording_(std::move(recording)),
      options_(completed(std::move(options), header())),
      objects_(options_.symbols, diagnostics()),
      unwind_tables_(diagnostics()),
      filter_(options_.filter, header()),
      pass_(std::make_unique<Pass>(header(), objects_)) {}

Session::Session(const std::string& path, SessionOptions options)
    : Session(std::make_unique<perfdata::Recording>(path), std::move(options)) {}

Session::~Session() = default;

const std::deque<Task>& Session::tasks() const { return pass_->threads.tasks(); }

void Session::preload_symbols() {
  if (jobs() > 1 && !pass_->preloader) pass_->preloader.emplace(*recording_, pass_->finder);
}

void Session::start(Plan plan) {
  if (pass_->sequencer) throw Error(ErrorKind::Usage, "a session reads its recording only once");
  if (!plan.on_progress) plan.on_progress = options_.on_progress;
  pass_->sequencer.emplace(*recording_, pass_->finder, pass_->threads, tally_, std::move(plan));
}

bool Session::next(Batch& batch) { return pass_->sequencer->next(batch); }

void Session::run_workers(Plan plan, std::span<Worker* const> workers) {
  const auto write = plan.write;
  start(std::move(plan));
  run_pipeline({[this](Batch& batch) { return next(batch); }, recording_->is_stream()}, workers, write);
}

}  // namespace perfly::session
