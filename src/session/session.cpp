#include "session/session.h"

#include <sys/resource.h>

#include <algorithm>
#include <optional>

#include "archive/archive.h"
#include "base/error.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/truncation.h"
#include "session/interleaver.h"
#include "session/pipeline.h"
#include "session/preloader.h"
#include "session/sequencer.h"

namespace perfly::session {
namespace {

constexpr unsigned kMostJobs = 256;

// Beyond 32 the sequencer cannot keep them busy. Each has tables of its own, which must fit under `ulimit -d`.
unsigned default_jobs() {
  constexpr rlim_t kMostDefaultJobs = 32, kBytesForEachJob = 64 << 20;
  rlimit data{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_DATA, &data);
  return std::min<rlim_t>(available_cpus(), std::clamp<rlim_t>(data.rlim_cur / kBytesForEachJob, 1, kMostDefaultJobs));
}

// A thread that gets little to do only repeats what the others have looked up. A few always help, to load symbols.
unsigned jobs_worth_starting(const perfdata::Recording& recording) {
  constexpr uint64_t kFewJobs = 4, kBytesOfWork = 4 << 20;
  const std::optional<uint64_t> size = recording.size_of_samples();
  return size ? std::clamp<uint64_t>(*size / kBytesOfWork, kFewJobs, kMostJobs) : kMostJobs;
}

SessionOptions completed(SessionOptions options, perfdata::Recording& recording, const archive::Archive* archive) {
  if (archive != nullptr) archive->offer_symbols(options.symbols);
  options.jobs =
      options.jobs == 0 ? std::min(default_jobs(), jobs_worth_starting(recording)) : std::min(options.jobs, kMostJobs);
  describe_recording(recording, options.symbols);
  const std::string kallsyms = recording.name() + "/kcore_dir/kallsyms";  // of `perf record --kcore`
  if (options.symbols.kallsyms.empty() && is_regular_file(kallsyms)) options.symbols.kallsyms = kallsyms;
  return options;
}

}  // namespace

struct Session::Pass {
  Pass(perfdata::Recording& recording, symbols::ObjectStore& store)
      : recording(recording), watch(&recording.diagnostics()), finder(recording, store), threads(finder) {}

  bool has_finished() const { return interleaver ? interleaver->has_finished() : sequencer->has_finished(); }

  void begin_interleaving(Plan& plan, Tally& tally) {
    const auto sequence = [this](Batch& batch) {
      sequencer->fill(batch);
      return sequencer->has_finished();
    };
    interleaver->prepare();
    interleaver->begin({sequence, [this](Pid pid, Tid tid) { return threads.current(pid, tid).view; }, &tally,
                        plan.batch_size, std::exchange(plan.side_band, true), jobs});
    plan.in_any_order = false;
    plan.rounds_in_place = true;
  }

  void fill(Batch& batch) {
    try {
      interleaver ? interleaver->fill(batch) : sequencer->fill(batch);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported || !error.path().empty()) throw;
      throw Error::in_file(error.kind(), recording.name(), error.what());
    }
    has_finished() ? watch.check_sizes() : watch.check();
  }

  void advance(Batch& batch, bool is_last) const {
    for (Stage* stage : standing_stages) stage->step(batch, is_last);
    if (hides_side_band) std::erase_if(batch.items, [](const Item& item) { return !item.is_sample(); });
    for (Stage* stage : stages) stage->step(batch, is_last);
  }

  const perfdata::Recording& recording;
  TruncationWatch watch;
  std::vector<Stage*> standing_stages, stages;
  bool hides_side_band = false;  // from the plan, which did not ask for it
  ObjectFinder finder;
  ThreadTable threads;
  std::optional<Sequencer> sequencer;
  std::optional<Preloader> preloader;
  std::unique_ptr<Interleaver> interleaver;
  unsigned jobs = 1;
};

struct Session::Input {
  explicit Input(std::unique_ptr<perfdata::Recording> opened) : recording(std::move(opened)) {}
  explicit Input(const std::string& path)
      : archive(archive::is_archive(path) ? std::make_unique<archive::Archive>(path) : nullptr),
        recording(archive ? archive->open_recording() : std::make_unique<perfdata::Recording>(path)) {}

  std::unique_ptr<archive::Archive> archive;
  std::unique_ptr<perfdata::Recording> recording;
};

Session::Session(Input input, SessionOptions options)
    : recording_(std::move(input.recording)),
      options_(completed(std::move(options), *recording_, input.archive.get())),
      objects_(options_.symbols, diagnostics()),
      unwind_tables_(diagnostics()),
      pass_(std::make_unique<Pass>(*recording_, objects_)) {}

Session::Session(const std::string& path, SessionOptions options) : Session(Input(path), std::move(options)) {}

Session::Session(std::unique_ptr<perfdata::Recording> recording, SessionOptions options)
    : Session(Input(std::move(recording)), std::move(options)) {}

Session::~Session() = default;

const std::deque<Task>& Session::tasks() const { return pass_->threads.tasks(); }

void Session::preload_symbols() {
  if (jobs() > 1 && !pass_->preloader) pass_->preloader.emplace(*recording_, pass_->finder);
}

void Session::add_standing_stage(Stage& stage) { pass_->standing_stages.push_back(&stage); }

void Session::interleave(std::unique_ptr<Interleaver> interleaver) { pass_->interleaver = std::move(interleaver); }

bool Session::has_finished() const { return pass_->sequencer && pass_->has_finished(); }

void Session::start(Plan plan) {
  if (pass_->sequencer) throw Error(ErrorKind::Usage, "a session reads its recording only once");
  if (!plan.on_progress) plan.on_progress = options_.on_progress;
  if (plan.as_recorded) pass_->standing_stages.clear();
  if (!pass_->standing_stages.empty()) {
    pass_->hides_side_band = !std::exchange(plan.side_band, true);
    plan.in_any_order = false;
  }
  if (pass_->interleaver) pass_->begin_interleaving(plan, tally_);
  pass_->stages = plan.stages;
  pass_->sequencer.emplace(*recording_, pass_->finder, pass_->threads, cgroups_, tally_, std::move(plan));
}

bool Session::next(Batch& batch) {
  const bool had_finished = pass_->has_finished();
  pass_->fill(batch);
  if (!had_finished) pass_->advance(batch, pass_->has_finished());
  return !had_finished;
}

void Session::run_workers(Plan plan, std::span<Worker* const> workers) {
  const auto write = plan.write;
  Supply supply{.collect = plan.collect};
  pass_->jobs = workers.size();
  const bool reads_ahead = workers.size() > 1 && !plan.as_recorded && !pass_->interleaver && !pass_->sequencer;
  const bool has_several_files = recording_->reader().file_count() > 1;
  if (reads_ahead && !has_several_files) recording_->inflate_ahead();
  start(std::move(plan));
  if (reads_ahead && has_several_files) pass_->sequencer->read_all_files(workers.size());
  supply.may_wait = recording_->is_stream();
  supply.fill = [this](Batch& batch) {
    pass_->fill(batch);
    return pass_->has_finished();
  };
  if (!pass_->stages.empty() || !pass_->standing_stages.empty())
    supply.advance = [this](Batch& batch, bool is_last) { pass_->advance(batch, is_last); };
  run_pipeline(supply, workers, write);
  pass_->watch.check();
}

}  // namespace perfly::session
