#include "capture/stat/stored_counts.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "capture/events/generic_events.h"
#include "capture/stat/count_writer.h"
#include "perfdata/damaged_records.h"
#include "perfdata/target_maps.h"

namespace perfly::capture {
namespace {

class StoredCountReader {
 public:
  StoredCountReader(const perfdata::Header& header, const OnStoredInterval& on_interval)
      : header_(header), on_interval_(on_interval) {
    for (const perfdata::Event& event : header.events) {
      EventSpec spec{.name = event.name, .attr = event.attr, .unit = event.unit};
      if (event.scale > 0) spec.scale = event.scale;
      if (const auto generic = find_generic_event(event.name)) spec.tool = generic->tool;
      current_.events.push_back({std::move(spec), {}});
    }
    options_.places.layout = cpu_layout_of(header.machine);
  }

  void add(const perfdata::Record& record) {
    using perfdata::RecordType;
    if (record.type == RecordType::CpuMap) cpus_ = perfdata::parse_cpu_map(record);
    if (record.type == RecordType::ThreadMap) add_threads(record);
    if (record.type == RecordType::StatConfig) add_settings(record.body());
    if (record.type == RecordType::Stat) add_reading(record.body());
    if (record.type == RecordType::StatRound) end_round(record.body());
  }

  StoredCounts take() {
    if (!is_finished_ && !last_interval_) {
      throw Error(ErrorKind::Format, "it holds no counts of 'perf stat record'; for samples, use 'perfly report'");
    }
    return {last_interval_ ? std::nullopt : std::optional(std::move(current_)), options_};
  }

 private:
  void add_threads(const perfdata::Record& record) {
    threads_.clear();
    for (auto& [tid, name] : perfdata::parse_thread_map(record)) {
      threads_.push_back(tid);
      current_.thread_names[tid] = std::move(name);
    }
  }

  void add_settings(Cursor body) {
    constexpr uint64_t kGroupingTag = 0, kScaleTag = 2, kCacheLevelTag = 3, kDeepestCacheLevel = 4;
    const std::span<const CountGrouping> groupings = stored_groupings(header_.recorder_version);
    for (uint64_t left = body.u64(); left > 0; --left) {
      const uint64_t tag = body.u64();
      const uint64_t value = body.u64();
      if (tag == kGroupingTag && value < groupings.size()) options_.places.grouping = groupings[value];
      if (tag == kCacheLevelTag && value <= kDeepestCacheLevel) options_.places.cache_level = static_cast<int>(value);
      if (tag == kScaleTag) options_.scale = value != 0;
    }
  }

  void add_reading(Cursor body) {
    const perfdata::Event* event = header_.events.find_by_id(body.u64());
    const uint32_t cpu = body.u32();
    const uint32_t thread = body.u32();
    const Reading reading{body.u64(), body.u64(), body.u64()};
    if (event == nullptr) throw Error(ErrorKind::Format, "its id belongs to no event");
    // Older perfs store a CPU's index in the list, which shows as soon as one is not on it.
    has_cpu_indexes_ |= cpu < cpus_.size() && std::ranges::find(cpus_, static_cast<int>(cpu)) == cpus_.end();
    const CounterPlace place{has_cpu_indexes_ && cpu < cpus_.size() ? cpus_[cpu] : static_cast<int>(cpu),
                             thread < threads_.size() ? threads_[thread] : Tid::None};
    current_.events[event->index].readings[place] = reading;
  }

  void end_round(Cursor body) {
    const bool is_last = body.u64() != 0;
    current_.elapsed = body.u64();
    is_finished_ |= is_last;
    if (is_last) return;
    on_interval_(last_interval_ ? current_.since(*last_interval_) : current_, current_.elapsed, options_);
    last_interval_ = current_;
  }

  const perfdata::Header& header_;
  const OnStoredInterval& on_interval_;
  std::vector<int> cpus_;
  std::vector<Tid> threads_;
  Snapshot current_;
  std::optional<Snapshot> last_interval_;
  bool is_finished_ = false;
  bool has_cpu_indexes_ = false;
  CountTableOptions options_;
};

}  // namespace

StoredCounts read_stored_counts(perfdata::Recording& recording, const OnStoredInterval& on_interval) try {
  StoredCountReader reader(recording.header(), on_interval);
  perfdata::DamagedRecords damaged;
  for (perfdata::Record record; recording.reader().next(record);) {
    try {
      reader.add(record);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Format || !error.path().empty()) throw;
      damaged.count(record.type, recording.reader().block()->offset_of(record.data), recording.diagnostics());
    }
  }
  return reader.take();
} catch (const Error& error) {
  if (!error.path().empty()) throw;
  throw Error::in_file(error.kind(), recording.name(), error.what());
}

}  // namespace perfly::capture
