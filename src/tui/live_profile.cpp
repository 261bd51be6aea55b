#include "tui/live_profile.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/error.h"
#include "capture/live_stream.h"
#include "capture/sampling/synthesizer.h"
#include "record/live_jit_names.h"

namespace perfly::tui {

// It ends early, and leaves the capture running, when it is told to.
class LiveProfile::Stream : public perfdata::ByteStream {
 public:
  Stream(capture::LiveStream rounds, Control& control) : rounds_(std::move(rounds)), control_(control) {}

  size_t read(std::span<uint8_t> buffer) override {
    if (control_.leaving && rounds_.is_between_rounds()) return 0;
    const size_t count = rounds_.read(buffer);
    control_.capture_has_ended = rounds_.has_ended();
    return count;
  }

 private:
  capture::LiveStream rounds_;
  Control& control_;
};

LiveProfile::LiveProfile(std::shared_ptr<capture::Capture> capture, LiveOptions options)
    : capture_(std::move(capture)), options_(std::move(options)) {
  options_.query.jobs = 1;
  open_session({});
}

void LiveProfile::open_session(const std::string& past) {
  control_.leaving = false;
  capture::LiveStream rounds(capture_, options_.round_milliseconds, past);
  jit_names_ = std::make_shared<record::LiveJitNames>(capture_->description(), jit_diagnostics_);
  rounds.extend_round = std::bind_front(&record::LiveJitNames::read_round, jit_names_);
  auto stream = std::make_unique<Stream>(std::move(rounds), control_);
  auto query = std::make_shared<samples::Query>(std::make_unique<perfdata::Recording>(std::move(stream), "live"),
                                                options_.query);
  profile_ = std::make_shared<ShownProfile>(query, options_.report, options_.sources);
  const profile::ReportLayout& layout = profile_->layout();
  const auto refuse_if_staged = [](const profile::SortKey& key) {
    if (key.make_stage) throw Error(ErrorKind::Usage, fmt::format("top has no '{}'; record, and use report", key.name));
  };
  std::ranges::for_each(layout.keys, refuse_if_staged);
  std::ranges::for_each(layout.measures, refuse_if_staged, &profile::DerivedMeasure::factor);
  // With the ends of rounds among its items, a batch comes even while the target sleeps.
  query->start({.side_band = true});
  first_weight_ = 0;
}

std::string LiveProfile::describe_living_processes() const {
  capture::Synthesizer past(capture_->events().front().spec.attr, false);
  past.kernel(capture::locate_kernel());
  past.modules();
  if (profile_->query().header().samples(perfdata::sample_bit::kCgroup)) past.cgroups();
  std::set<Pid> processes;
  for (const session::Task& task : profile_->query().tasks()) processes.insert(task.pid);
  for (const Pid pid : processes) {
    if (capture::process_of(main_thread_of(pid)) == pid) past.process(pid);
  }
  past.finished_init();
  return past.take() + capture_->repeat_names();
}

// Roughly, in bytes.
uint64_t LiveProfile::session_weight() const {
  samples::Query& query = profile_->query();
  const uint64_t maps =
      query.tally().count(perfdata::RecordType::Mmap2) + query.tally().count(perfdata::RecordType::Ksymbol);
  const uint64_t names = query.tally().count(perfdata::RecordType::Comm);
  return 1024 * query.tasks().size() + 256 * (maps + query.frames().size() + profile_->counted().sites.size()) +
         64 * names + 4 * jit_names_->bytes_of_ended_processes();
}

bool LiveProfile::advance() {
  constexpr uint64_t kMostGrowth = 16 << 20;
  if (!profile_->query().next(batch_)) {
    if (control_.capture_has_ended) return false;
    earlier_diagnostics_ = take_diagnostics();
    batch_ = {};
    open_session(describe_living_processes());
    return true;
  }
  profile_->count(batch_);
  samples_ += std::ranges::count_if(batch_.items, &session::Item::is_sample);
  // What was there at the start is not growth, and is all known after the first few rounds.
  constexpr uint64_t kFirstRounds = 3;
  if (first_weight_ == 0 || profile_->query().tally().count(perfdata::RecordType::FinishedRound) <= kFirstRounds)
    first_weight_ = session_weight();
  if (session_weight() > first_weight_ + kMostGrowth) control_.leaving = true;
  return true;
}

void LiveProfile::look_for_missing_symbols() {
  constexpr double kPercentThatMatters = 2;
  if (profile_->layout().site_detail() == profile::Detail::Object) return;
  absl::flat_hash_map<const symbols::Object*, uint64_t> nameless;
  uint64_t samples = 0;
  for (const profile::InstructionSamples& at : profile_->counted().intervals.back()->all_instructions()) {
    samples += at.weight.samples;
    if (at.object != nullptr && at.object->find(at.offset) == nullptr) nameless[at.object] += at.weight.samples;
  }
  for (const auto& [object, count] : nameless) {
    if (profile::percent_of(count, samples) < kPercentThatMatters) continue;
    const symbols::LoadState state = object->status().state;
    if (state != symbols::LoadState::Loaded && state != symbols::LoadState::Mismatch &&
        state != symbols::LoadState::Corrupt) {  // the session tells of those
      profile_->query().diagnostics().warn(annotate::explain_missing_code(*object));
    }
  }
}

std::vector<Diagnostic> LiveProfile::take_diagnostics() {
  std::vector<Diagnostic> all = std::exchange(earlier_diagnostics_, {});
  for (Diagnostics* source : {&profile_->query().diagnostics(), &jit_diagnostics_})
    std::ranges::move(source->take(), std::back_inserter(all));
  return all;
}

uint64_t LiveProfile::lost() const { return capture_->count_lost(); }

}  // namespace perfly::tui
