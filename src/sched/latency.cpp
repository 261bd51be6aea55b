#include "sched/latency.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/text.h"
#include "samples/durations.h"
#include "samples/query.h"
#include "sched/thread_filter.h"

namespace perfly::sched {
namespace {

constexpr uint64_t kMicrosecond = 1000;

struct DelayAccount {
  LatencyRow row;
  samples::Durations delays{samples::Durations::kAlwaysExact};

  void note_maximum(uint64_t delay, uint64_t start, uint64_t end) {
    if (delay <= row.max_delay) return;
    row.max_delay = delay;
    row.max_start = start;
    row.max_end = end;
  }
  void add(const DelayAccount& other) {
    row.tids.insert(row.tids.end(), other.row.tids.begin(), other.row.tids.end());
    row.runtime += other.row.runtime;
    row.count += other.row.count;
    row.total_delay += other.row.total_delay;
    note_maximum(other.row.max_delay, other.row.max_start, other.row.max_end);
    delays.merge(other.delays);
  }
  LatencyRow conclude() {
    for (size_t index = 0; index < kPercentiles.size(); ++index) {
      row.percentiles[index] = delays.percentile(kPercentiles[index].per_mille);
    }
    std::ranges::sort(row.tids);
    return row;
  }
};

class DelayCounter final : public Observer {
 public:
  DelayCounter(const ThreadFilter& chosen, bool keeps_delays) : chosen_(chosen), keeps_delays_(keeps_delays) {}

  void on_delay(const Delay& delay) override {
    if (!chosen_.has_moment(delay.end, delay.cpu) || !chosen_.has(*delay.thread)) return;
    const uint64_t length = delay.end - delay.start;
    if (delay.kind != Delay::Kind::Plain) {
      if (length > longest_uncounted.end - longest_uncounted.start) longest_uncounted = delay;
      return;
    }
    DelayAccount& account = account_of(delay.thread->index);
    ++account.row.count;
    account.row.total_delay += length;
    account.note_maximum(length, delay.start, delay.end);
    ++buckets_[std::bit_width(length / kMicrosecond)];
    if (keeps_delays_) account.delays.add(length);
  }
  void on_runtime(const Thread& thread, uint64_t time, int32_t cpu, uint64_t runtime) override {
    if (chosen_.has_moment(time, cpu) && chosen_.has(thread)) account_of(thread.index).row.runtime += runtime;
  }
  void on_slice(const Slice& slice) override {
    if (!runtime_from_slices || !chosen_.has_cpu(slice.cpu) || !chosen_.has(*slice.thread)) return;
    account_of(slice.thread->index).row.runtime += chosen_.overlap(slice.start, slice.end);
  }

  DelayAccount& account_of(size_t index) {
    if (index >= accounts_.size()) accounts_.resize(index + 1);
    return accounts_[index];
  }
  std::vector<DelayBucket> histogram() const {
    std::vector<DelayBucket> used;
    for (size_t width = 0; width < buckets_.size(); ++width) {
      if (used.empty() && buckets_[width] == 0) continue;
      used.push_back({(uint64_t{1} << width >> 1) * kMicrosecond, kMicrosecond << width, buckets_[width]});
    }
    while (!used.empty() && used.back().count == 0) used.pop_back();
    return used;
  }

  bool runtime_from_slices = false;
  Delay longest_uncounted{};

 private:
  const ThreadFilter& chosen_;
  bool keeps_delays_;
  std::vector<DelayAccount> accounts_;
  std::array<uint64_t, 56> buckets_{};
};

uint64_t latency_key_value(const LatencyRow& row, LatencyKey key) {
  switch (key) {
    case LatencyKey::Average:
      return row.average_delay();
    case LatencyKey::Maximum:
      return row.max_delay;
    case LatencyKey::Count:
      return row.count;
    case LatencyKey::Runtime:
      return row.runtime;
    case LatencyKey::Tid:
      break;
  }
  return static_cast<uint32_t>(raw(row.tids.front()));
}

void sort_latency_rows(std::vector<LatencyRow>& rows, const std::vector<LatencyKey>& keys) {
  std::ranges::stable_sort(rows, [&](const LatencyRow& left, const LatencyRow& right) {
    for (const LatencyKey key : keys) {
      const uint64_t ours = latency_key_value(left, key), theirs = latency_key_value(right, key);
      if (ours != theirs) return ours > theirs;
    }
    return left.name < right.name;
  });
}

}  // namespace

std::vector<LatencyKey> parse_latency_keys(std::string_view text) {
  constexpr std::array<std::string_view, 5> kNames = {"avg", "max", "switch", "runtime", "pid"};
  std::vector<LatencyKey> keys;
  for (const std::string_view word : split(text, ',')) {
    const auto* found = std::ranges::find(kNames, trim(word));
    if (found == kNames.end()) {
      throw Error(ErrorKind::Usage,
                  fmt::format("'{}' is not a sort key; there are avg, max, switch, runtime and pid", word));
    }
    keys.push_back(static_cast<LatencyKey>(found - kNames.begin()));
  }
  return keys;
}

Latency measure_latency(samples::Query& query, const LatencyOptions& options) {
  const ThreadFilter chosen = ThreadFilter::alone(query.filter());
  DelayCounter counter(chosen, options.percentiles);
  Tracker tracker(query, counter);
  counter.runtime_from_slices = !tracker.coverage().has_runtime;
  tracker.run();

  std::vector<DelayAccount> groups;
  absl::flat_hash_map<std::string_view, size_t> group_by_name;
  for (size_t index = 0; index < tracker.thread_count(); ++index) {
    const Thread& thread = tracker.thread(index);
    DelayAccount account = std::move(counter.account_of(index));
    if (thread.is_idle() || (account.row.count == 0 && !chosen.has(thread))) continue;
    account.row.name = thread.name;
    account.row.tids = {thread.tid};
    const auto [group, is_new] = group_by_name.try_emplace(thread.name, groups.size());
    if (is_new || options.by_thread) {
      groups.push_back(std::move(account));
    } else {
      groups[group->second].add(account);
    }
  }

  Latency latency{.histogram = counter.histogram(), .coverage = tracker.coverage()};
  DelayAccount total;
  for (DelayAccount& group : groups) {
    if (group.row.count == 0) continue;
    total.add(group);
    latency.rows.push_back(group.conclude());
  }
  latency.total = total.conclude();
  if (const Delay& other = counter.longest_uncounted; other.end - other.start > latency.total.max_delay) {
    query.diagnostics().note(fmt::format(
        "{}[{}] waited {:.3f} ms, longer than any delay here, but {}; 'perfly sched why' explains it",
        printable(other.thread->name), raw(other.thread->tid), static_cast<double>(other.end - other.start) / 1e6,
        other.kind == Delay::Kind::Unfinished ? "had no CPU yet at the end" : "was woken before it had left its CPU"));
  }
  sort_latency_rows(latency.rows, options.sort);
  return latency;
}

}  // namespace perfly::sched
