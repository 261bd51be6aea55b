#include "sched/worst_delays.h"

#include <algorithm>
#include <deque>

#include "sched/selection.h"
#include "session/session.h"

namespace perfly::sched {
namespace {

class DelayExplainer final : public Observer {
 public:
  DelayExplainer(session::Session& session, size_t count)
      : tracker(session, *this), selection_(session.filter()), count_(count) {}

  void on_slice(const Slice& slice) override {
    if (static_cast<size_t>(slice.cpu) >= slices_.size()) slices_.resize(slice.cpu + 1);
    slices_[slice.cpu].push_back(slice);
    if (++slices_since_pruning_ > std::max<size_t>(1 << 14, tracker.thread_count())) prune_slices();
  }

  void on_switch(const Switch& change) override {
    if (change.state->stays_runnable()) past_of(*change.previous).queues.assign(1, {change.time, change.cpu});
  }

  void on_wakeup(const Wakeup& wakeup, bool begins_wait) override {
    if (!begins_wait) return;
    WakeChain chain{{wakeup}, 1};
    if (wakeup.context == WakeContext::Thread) {
      const WakeChain& earlier = past_of(*wakeup.waker).chain;
      chain.length += std::min(earlier.length, kLongestWakeChain - 1);
      std::copy_n(earlier.links.begin(), chain.length - 1, chain.links.begin() + 1);
    }
    Past& past = past_of(*wakeup.woken);
    past.chain = chain;
    past.queues.assign(1, {wakeup.time, wakeup.target_cpu});
  }

  void on_migration(const Migration& migration) override {
    past_of(*migration.moved).queues.push_back({migration.time, migration.to_cpu});
  }

  void on_delay(const Delay& delay) override {
    const uint64_t length = delay.end - delay.start;
    const bool is_among_worst = worst.size() < count_ || (count_ > 0 && length > worst[0].end - worst[0].start);
    if (!is_among_worst || length == 0) return;
    if (!selection_.has_moment(delay.end, delay.cpu) || !selection_.has(*delay.thread)) return;
    if (worst.size() == count_) {
      std::ranges::pop_heap(worst, is_worse);
      worst.pop_back();
    }
    worst.push_back(explain(delay));
    std::ranges::push_heap(worst, is_worse);
  }

  static bool is_worse(const ExplainedDelay& left, const ExplainedDelay& right) {
    return std::tuple(right.end - right.start, left.start, left.cpu) <
           std::tuple(left.end - left.start, right.start, right.cpu);
  }

  Tracker tracker;
  std::vector<ExplainedDelay> worst;  // a heap, with the shortest on top

 private:
  struct WakeChain {
    std::array<Wakeup, kLongestWakeChain> links;
    size_t length = 0;
  };
  struct Queued {
    uint64_t since;
    int32_t cpu;
  };
  struct Past {
    WakeChain chain;
    std::vector<Queued> queues;  // since its last wait began
  };

  Past& past_of(const Thread& thread) {
    if (thread.index >= pasts_.size()) pasts_.resize(thread.index + 1);
    return pasts_[thread.index];
  }

  void prune_slices() {
    slices_since_pruning_ = 0;
    const uint64_t needed_from = tracker.earliest_wait();
    for (std::deque<Slice>& slices : slices_) {
      while (!slices.empty() && slices.front().end <= needed_from) slices.pop_front();
    }
  }

  void add_holders(int32_t cpu, uint64_t start, uint64_t end, ExplainedDelay& delay) {
    if (static_cast<size_t>(cpu) >= slices_.size() || start >= end) return;
    const auto add = [&](const Slice& slice) {
      const auto [place, is_new] = holder_places_.try_emplace({slice.thread->index, cpu}, delay.holders.size());
      if (is_new) delay.holders.push_back({*slice.thread, cpu, slice.priority});
      const uint64_t overlap = std::min(end, slice.end) - std::max(start, slice.start);
      delay.holders[place->second].time += overlap;
      ++delay.holders[place->second].stays;
      delay.unexplained -= overlap;
    };
    const std::deque<Slice>& slices = slices_[cpu];
    for (auto at = std::ranges::upper_bound(slices, start, {}, &Slice::end); at != slices.end() && at->start < end;
         ++at) {
      add(*at);
    }
    if (const auto open = tracker.open_slice(cpu); open && open->start < end && cpu != delay.cpu) add(*open);
  }

  ExplainedDelay explain(const Delay& delay) {
    ExplainedDelay explained{*delay.thread, delay.start, delay.end, delay.cpu};
    explained.unexplained = delay.end - delay.start;
    const Past& past = past_of(*delay.thread);
    if (delay.preempted_in != nullptr) explained.preempted_in = *delay.preempted_in;
    for (size_t link = 0; link < past.chain.length && delay.preempted_in == nullptr; ++link) {
      const Wakeup& wakeup = past.chain.links[link];
      explained.wakeups.push_back({wakeup.time, wakeup.cpu, *wakeup.waker, wakeup.context, wakeup.is_first});
    }

    holder_places_.clear();
    slices_.resize(std::max<size_t>(slices_.size(), tracker.coverage().cpu_count));
    uint64_t start = delay.start;
    for (size_t queue = 0; queue + 1 < past.queues.size(); ++queue) {
      const uint64_t end = std::clamp(past.queues[queue + 1].since, start, delay.end);
      add_holders(past.queues[queue].cpu, start, end, explained);
      start = end;
    }
    // It was queued last where it ran, even if the move there was not recorded.
    add_holders(delay.cpu, start, delay.end, explained);
    std::ranges::stable_sort(explained.holders, std::greater(), &CpuHolder::time);
    return explained;
  }

  Selection selection_;
  size_t count_;
  std::vector<Past> pasts_;                // by Thread::index
  std::vector<std::deque<Slice>> slices_;  // by CPU, as far back as the longest wait in progress
  size_t slices_since_pruning_ = 0;
  absl::flat_hash_map<std::pair<uint32_t, int32_t>, size_t> holder_places_;
};

}  // namespace

WorstDelays find_worst_delays(session::Session& session, size_t count) {
  DelayExplainer explainer(session, count);
  explainer.tracker.run();
  std::ranges::sort_heap(explainer.worst, DelayExplainer::is_worse);
  return {std::move(explainer.worst), explainer.tracker.coverage()};
}

}  // namespace perfly::sched
