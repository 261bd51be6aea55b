#include "capture/stat/count_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "capture/sampling/describe.h"
#include "perfdata/target_maps.h"

namespace perfly::capture {
namespace {

using perfdata::RecordType;

// Each event has one id for all of its counters.
uint64_t stored_id_of(size_t event) { return event + 1; }

perfdata::Description describe_counts(const Snapshot& shape, const std::string& recorder_version) {
  std::vector<OpenEvent> events;
  for (const EventReadings& each : shape.events) {
    OpenEvent& event = events.emplace_back(OpenEvent{each.event});
    event.descriptors.push_back({.id = stored_id_of(events.size() - 1)});
    event.spec.follows_leader = false;  // each was read on its own
    if (event.spec.probe) event.spec.tracepoint.reset();
  }
  CaptureOptions options;
  options.recorder_version = recorder_version;
  Tracefs tracefs;
  perfdata::Description description = describe(events, options, tracefs);
  description.sections[perfdata::Feature::Stat] = {};
  return description;
}

}  // namespace

std::span<const CountGrouping> stored_groupings(std::string_view recorder_version) {
  using enum CountGrouping;
  static constexpr CountGrouping kBefore53[] = {ByCpu, Together, BySocket, ByCore, ByThread};
  static constexpr CountGrouping kBefore65[] = {ByCpu, Together, BySocket, ByDie, ByCore, ByThread, Together, ByNode};
  static constexpr CountGrouping kBefore69[] = {ByCpu,  Together, BySocket, ByDie, ByCache,
                                                ByCore, ByThread, Together, ByNode};
  static constexpr CountGrouping kLatest[] = {ByCpu,   Together, BySocket, ByDie,    ByCluster,
                                              ByCache, ByCore,   ByThread, Together, ByNode};
  const std::vector<std::string_view> parts = split(recorder_version, '.');
  const auto major = parts.size() < 2 ? std::nullopt : parse_unsigned(parts[0]);
  if (!major) return kLatest;
  const std::pair<uint64_t, uint64_t> version{*major,
                                              parse_unsigned(parts[1].substr(0, parts[1].find('-'))).value_or(0)};
  const auto is_before = [&](uint64_t first, uint64_t second) { return version < std::pair(first, second); };
  if (is_before(5, 3)) return kBefore53;
  if (is_before(6, 5)) return kBefore65;
  if (is_before(6, 9)) return kBefore69;
  return kLatest;
}

CountWriter::CountWriter(const Options& options, const Snapshot& shape, const CountTableOptions& table) {
  std::set<int> cpus;
  std::set<Tid> threads;
  for (const auto& [event, readings] : shape.events) {
    if (event.tool != ToolEvent::None) continue;
    for (const auto& [place, reading] : readings) {
      cpus.insert(place.cpu);
      threads.insert(place.tid);
    }
  }
  // The file has one list of each for all events. If some event counts anywhere, all are stored as sums.
  if (cpus.empty() || cpus.contains(-1)) cpus = {-1};
  if (threads.empty() || table.places.grouping != CountGrouping::ByThread)
    threads = {threads.size() == 1 ? *threads.begin() : Tid::None};
  cpus_.assign(cpus.begin(), cpus.end());
  threads_.assign(threads.begin(), threads.end());
  const std::string setup = encode_setup(options, shape, table);
  writer_ = std::make_unique<perfdata::Writer>(options.path, describe_counts(shape, options.recorder_version));
  writer_->write_uncompressed(setup);
}

std::string CountWriter::encode_setup(const Options& options, const Snapshot& shape,
                                      const CountTableOptions& table) const {
  enum : uint64_t { kUpdateUnit, kUpdateScale };
  enum : uint64_t { kGroupingTag, kIntervalTag, kScaleTag, kCacheLevelTag, kTagCount };
  constexpr int kLastCacheLevel = 5;
  perfdata::Encoder out;
  for (size_t index = 0; index < shape.events.size(); ++index) {
    const EventSpec& event = shape.events[index].event;
    out.begin_record(RecordType::EventUpdate);
    out.u64(kUpdateUnit).u64(stored_id_of(index)).c_string(event.unit).end_record();
    out.begin_record(RecordType::EventUpdate);
    out.u64(kUpdateScale).u64(stored_id_of(index)).put(event.scale).end_record();
  }
  std::vector<perfdata::MappedThread> named;
  for (const Tid tid : threads_) {
    const auto name = shape.thread_names.find(tid);
    named.push_back({tid, name != shape.thread_names.end() ? name->second : ""});
  }
  if (!encode_thread_map(named, out))
    throw Error(ErrorKind::Unsupported,
                fmt::format("perf's file cannot list {} threads; use -j with -o", threads_.size()));
  perfdata::encode_cpu_map(cpus_, out);

  const std::span<const CountGrouping> groupings = stored_groupings("");
  out.begin_record(RecordType::StatConfig);
  out.u64(kTagCount).u64(kGroupingTag).u64(std::ranges::find(groupings, table.places.grouping) - groupings.begin());
  out.u64(kIntervalTag).u64(options.interval_milliseconds).u64(kScaleTag).u64(table.scale ? 1 : 0);
  out.u64(kCacheLevelTag).u64(table.places.cache_level != 0 ? table.places.cache_level : kLastCacheLevel).end_record();
  return out.take();
}

void CountWriter::write_round(const Snapshot& counts, bool is_last, uint64_t time) {
  perfdata::Encoder out;
  for (size_t index = 0; index < counts.events.size(); ++index) {
    std::map<std::pair<int, size_t>, Reading> sums;  // by CPU and the thread's index
    for (const auto& [place, reading] : counts.events[index].readings) {
      const auto thread = std::ranges::lower_bound(threads_, place.tid);
      Reading& sum = sums[{std::ranges::binary_search(cpus_, place.cpu) ? place.cpu : cpus_.front(),
                           thread != threads_.end() && *thread == place.tid ? thread - threads_.begin() : 0}];
      sum = {sum.value + reading.value, sum.enabled + reading.enabled, sum.running + reading.running};
    }
    for (const auto& [place, sum] : sums) {
      out.begin_record(RecordType::Stat);
      out.u64(stored_id_of(index)).u32(place.first).u32(place.second).put(sum).end_record();
    }
  }
  out.begin_record(RecordType::StatRound);
  out.u64(is_last ? 1 : 0).u64(time).end_record();
  writer_->write_uncompressed(out.view());
}

void CountWriter::write_interval(const Snapshot& counts, uint64_t time) {
  has_intervals_ = true;
  write_round(counts, false, time);
}

void CountWriter::finish(const Snapshot& counts) {
  if (!has_intervals_) write_round(counts, true, counts.elapsed);
  writer_->finish();
}

}  // namespace perfly::capture
