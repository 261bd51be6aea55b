#include "sched/worst_delays.h"

#include <algorithm>
#include <deque>

#include "samples/query.h"
#include "sched/thread_filter.h"

namespace perfly::sched {
namespace {

class DelayExplainer final : public Observer {
 public:
  DelayExplainer(samples::Query& query, size_t count)
      : tracker(query, *this), chosen_(ThreadFilter::alone(query.filter())), count_(count) {}

  void on_slice(const Slice& slice) override {
    if (static_cast<size_t>(slice.cpu) >= slices_.size()) slices_.resize(slice.cpu + 1);
    slices_[slice.cpu].push_back(stay_of(slice));
    if (++slices_since_pruning_ > std::max({kLeastPruned, tracker.thread_count(), slices_kept_}))
      prune_slices(slice.end);
  }

  void on_switch(const Switch& change) override {
    past_of(*change.previous).last_left = change.time;
    if (change.state->stays_runnable()) past_of(*change.previous).queues.assign(1, {change.time, change.cpu});
  }

  void on_wakeup(const Wakeup& wakeup, bool begins_wait) override {
    WakeChain chain{{wakeup}, 1};
    if (wakeup.context == WakeContext::Thread) {
      const WakeChain& earlier = past_of(*wakeup.waker).chain;
      chain.length += std::min(earlier.length, kLongestWakeChain - 1);
      std::copy_n(earlier.links.begin(), chain.length - 1, chain.links.begin() + 1);
    }
    Past& past = past_of(*wakeup.woken);
    (begins_wait ? past.chain : past.early_chain) = chain;
    if (begins_wait) past.queues.assign(1, {wakeup.time, wakeup.target_cpu});
  }

  void on_migration(const Migration& migration) override {
    past_of(*migration.moved).queues.push_back({migration.time, migration.to_cpu});
  }

  void on_delay(const Delay& told) override {
    Delay delay = told;
    Past& past = past_of(*delay.thread);
    if (delay.kind == Delay::Kind::Unfinished && !past.queues.empty()) delay.cpu = past.queues.back().cpu;
    if (delay.kind == Delay::Kind::Overtaken) {
      past.chain = past.early_chain;
      past.queues.clear();
    }
    const uint64_t length = delay.end - delay.start;
    const bool is_among_worst = worst.size() < count_ || (count_ > 0 && length > worst[0].end - worst[0].start);
    if (!is_among_worst || length == 0) return;
    if (!chosen_.has_moment(delay.end, delay.cpu) || !chosen_.has(*delay.thread)) return;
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
    WakeChain early_chain;       // of the last wake-up that found the thread awake
    std::vector<Queued> queues;  // since its last wait began
    uint64_t last_left = 0;
  };
  // One stay of a thread on a CPU, or all that it had between `start` and `end`.
  struct Stays {
    const Thread* thread;
    uint64_t start, end;
    uint64_t time;
    uint64_t count;
    int32_t priority;
    bool is_merged = false;
  };
  static constexpr size_t kLeastPruned = 1 << 14;

  static Stays stay_of(const Slice& slice) {
    return {slice.thread, slice.start, slice.end, slice.end - slice.start, 1, slice.priority};
  }

  Past& past_of(const Thread& thread) {
    if (thread.index >= pasts_.size()) pasts_.resize(thread.index + 1);
    return pasts_[thread.index];
  }

  void prune_slices(uint64_t now) {
    slices_since_pruning_ = slices_kept_ = 0;
    const uint64_t needed_from = tracker.earliest_wait();
    std::vector<uint64_t> borders{now};
    for (const Past& past : pasts_) {
      borders.push_back(past.last_left);
      for (const Queued& queued : past.queues) borders.push_back(queued.since);
    }
    std::erase_if(borders, [&](uint64_t time) { return time < needed_from; });
    std::ranges::sort(borders);
    for (std::deque<Stays>& slices : slices_) {
      while (!slices.empty() && slices.front().end <= needed_from) slices.pop_front();
      slices = merged_between(slices, borders);
      slices_kept_ += slices.size();
    }
  }

  // A wait can last as long as the recording. It takes all or none of the stays between two moments at which a wait
  // began or moved, so only their sum for each thread is needed.
  static std::deque<Stays> merged_between(const std::deque<Stays>& slices, const std::vector<uint64_t>& borders) {
    std::deque<Stays> merged;
    for (auto at = slices.begin(); at != slices.end();) {
      const auto border = std::ranges::lower_bound(borders, at->start);
      if (border == borders.end() || at->end >= *border) {
        merged.push_back(*at++);
        continue;
      }
      const auto end = std::find_if(at, slices.end(), [&](const Stays& stays) { return stays.end >= *border; });
      const uint64_t from = at->start;
      const uint64_t to = std::prev(end)->end;
      absl::flat_hash_map<const Thread*, size_t> places;
      for (; at != end; ++at) {
        const auto [place, is_new] = places.try_emplace(at->thread, merged.size());
        if (is_new) merged.push_back({at->thread, from, to, 0, 0, at->priority, true});
        merged[place->second].time += at->time;
        merged[place->second].count += at->count;
      }
    }
    return merged;
  }

  void add_holders(int32_t cpu, uint64_t start, uint64_t end, ExplainedDelay& delay) {
    if (static_cast<size_t>(cpu) >= slices_.size() || start >= end) return;
    const auto add = [&](const Stays& slice) {
      if (slice.is_merged && (slice.start < start || slice.end > end)) return;
      const auto [place, is_new] = holder_places_.try_emplace({slice.thread->index, cpu}, delay.holders.size());
      if (is_new) delay.holders.push_back({*slice.thread, cpu, slice.priority});
      const uint64_t overlap = slice.is_merged ? slice.time : std::min(end, slice.end) - std::max(start, slice.start);
      delay.holders[place->second].time += overlap;
      delay.holders[place->second].stays += slice.count;
      delay.unexplained -= overlap;
    };
    const std::deque<Stays>& slices = slices_[cpu];
    for (auto at = std::ranges::upper_bound(slices, start, {}, &Stays::end); at != slices.end() && at->start < end;
         ++at) {
      add(*at);
    }
    const bool has_got_it = delay.has_ended && cpu == delay.cpu;
    if (const auto open = tracker.open_slice(cpu); open && open->start < end && !has_got_it) add(stay_of(*open));
  }

  ExplainedDelay explain(const Delay& delay) {
    ExplainedDelay explained{*delay.thread, delay.start, delay.end, delay.cpu, delay.kind != Delay::Kind::Unfinished};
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

  ThreadFilter chosen_;
  size_t count_;
  std::vector<Past> pasts_;                // by Thread::index
  std::vector<std::deque<Stays>> slices_;  // by CPU, as far back as the longest wait in progress
  size_t slices_since_pruning_ = 0;
  size_t slices_kept_ = 0;
  absl::flat_hash_map<std::pair<uint32_t, int32_t>, size_t> holder_places_;
};

}  // namespace

WorstDelays find_worst_delays(samples::Query& query, size_t count) {
  DelayExplainer explainer(query, count);
  explainer.tracker.run();
  std::ranges::sort_heap(explainer.worst, DelayExplainer::is_worse);
  return {std::move(explainer.worst), explainer.tracker.coverage()};
}

}  // namespace perfly::sched
