#include "profile/keys/parallelism.h"

#include <algorithm>

#include "base/error.h"
#include "perfdata/side_band.h"
#include "samples/off_cpu.h"

namespace perfly::profile {
namespace {

class ParallelismStage final : public session::Stage {
 public:
  struct Counts : std::vector<uint32_t> {};

  void advance(session::Batch& batch) override {
    auto& counts = batch.attach<Counts>();
    counts.clear();
    for (const session::Item& item : batch.items)
      counts.push_back(item.thread != nullptr && raw(item.thread->tid) > 0 ? take(item) : std::max(running_, 1U));
  }

 private:
  enum class State : uint8_t { Unseen, Running, Off, Ended };

  uint32_t take(const session::Item& item) {
    using perfdata::RecordType;
    const uint32_t task = item.thread->task->index;
    if (task >= states_.size()) states_.resize(2 * size_t{task} + 1);
    State& state = states_[task];
    const RecordType type = item.record.type;
    if (type == RecordType::Switch || type == RecordType::SwitchCpuWide) {
      change(state, perfdata::parse_switch(item.record).is_out ? State::Off : State::Running);
    } else if (type == RecordType::Exit) {
      change(state, State::Ended);
    } else if (state == State::Unseen &&
               (item.is_sample() || (type == RecordType::Comm && perfdata::parse_comm(item.record).is_exec))) {
      change(state, State::Running);  // since before the recording began
    }
    return running_ + (state == State::Running ? 0 : 1);
  }

  // A thread's last switch may not be recorded, so none counts after its exit.
  void change(State& state, State next) {
    if (state == State::Ended) return;
    running_ -= state == State::Running ? 1 : 0;
    running_ += next == State::Running ? 1 : 0;
    state = next;
  }

  std::vector<State> states_;  // by task
  uint32_t running_ = 0;
};

}  // namespace

SortKey parallelism_key(const perfdata::Header& header) {
  if (!samples::has_switch_records(header))
    throw Error(ErrorKind::Usage, "latency and parallelism need context switches; record with --switch-events");
  return {.name = "parallelism",
          .heading = "Parallelism",
          .source = SortKey::Source::SampleHead,
          .word = [](const KeyInput& in) { return in.from_stage<ParallelismStage::Counts>(); },
          .describe = [](uint64_t count) { return Cell{std::to_string(count), static_cast<int64_t>(count)}; },
          .right_aligned = true,
          .make_stage = [] { return std::make_unique<ParallelismStage>(); }};
}

}  // namespace perfly::profile
