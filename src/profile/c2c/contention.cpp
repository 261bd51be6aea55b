#include "profile/c2c/contention.h"

#include <algorithm>

#include "base/parallel.h"
#include "profile/c2c/access_graphs.h"
#include "profile/c2c/access_width.h"
#include "profile/c2c/line_accesses.h"
#include "samples/data_source.h"

namespace perfly::profile {
namespace {

using AccessCounters = std::vector<std::unique_ptr<AccessCounter>>;

// Sorts the workers' accesses into lines. Most lines are of no interest, so those that are get found first.
class LineFinder {
 public:
  struct Line {
    session::MemoryByte first;
    uint64_t address = UINT64_MAX;
    AccessCounts counts;
    std::vector<LineAccess> accesses;
  };

  LineFinder(const AccessCounters& counters, uint64_t line_size) : counters_(counters), line_size_(line_size) {}

  std::vector<Line> find(bool all_lines) && {
    for_each_access([&](const session::MemoryByte& first, const LineAccess& each) {
      if (!all_lines && !each.accessor->kind.is_contended()) return;
      if (numbers_.try_emplace(key_of(first), lines_.size()).second) lines_.push_back({first});
    });
    for_each_access([&](const session::MemoryByte& first, const LineAccess& each) {
      const auto found = numbers_.find(key_of(first));
      if (found == numbers_.end()) return;
      Line& line = lines_[found->second];
      line.address = std::min(line.address, each.access->address - each.offset);
      line.counts.add(each.accessor->kind, each.access->samples);
      line.accesses.push_back(each);
    });
    return std::move(lines_);
  }

 private:
  using Key = std::tuple<const void*, uint64_t, uint64_t>;
  static Key key_of(const session::MemoryByte& byte) { return {byte.shared, byte.owner, byte.position}; }

  template <class Visit>
  void for_each_access(Visit visit) const {
    for (uint32_t worker = 0; worker < counters_.size(); ++worker) {
      const AccessCounter& counter = *counters_[worker];
      for (const Access& access : counter.accesses()) {
        const AccessedRegion& region = counter.region_of(access);
        const uint64_t offset = access.address & (line_size_ - 1);
        session::MemoryByte first = region.at_zero;
        first.position += access.address - offset;
        visit(first, LineAccess{offset, &access, &counter.accessor_of(access), &region, worker});
      }
    }
  }

  const AccessCounters& counters_;
  uint64_t line_size_;
  absl::flat_hash_map<Key, uint32_t> numbers_;
  std::vector<Line> lines_;
};

void choose_lines(std::vector<LineFinder::Line>& lines, const Contention& whole, bool all_lines) {
  constexpr uint64_t kLeastPart = 1000;  // 0.1%, as in perf, whose manual says half of that
  const uint64_t total = contention_in(whole.totals, whole.measure);
  std::erase_if(lines, [&](const LineFinder::Line& line) {
    return !all_lines && (total == 0 || contention_in(line.counts, whole.measure) * kLeastPart < total);
  });
  std::ranges::sort(lines, {}, [&](const LineFinder::Line& line) {
    const std::string_view shared = line.first.shared != nullptr ? line.first.shared->path() : std::string_view();
    return std::tuple(rank_of_contention(line.counts, whole.measure), line.address, line.first.owner, shared,
                      line.first.position);
  });
}

Contention empty_contention(const samples::Query& query, const ContentionOptions& options) {
  const perfdata::Header& header = query.header();
  const ContentionMeasure usual = header.arch == Arch::Arm64 ? ContentionMeasure::Peer : ContentionMeasure::AllHitm;
  Contention whole{options.measure.value_or(usual), options.keys, options.double_lines,
                   samples::cache_line_size(header) * (options.double_lines ? 2 : 1)};
  for (const perfdata::Event& event : header.events) whole.events.push_back(event.name);
  for (const perfdata::NumaNode& node : header.machine.numa_nodes)
    whole.nodes.push_back(static_cast<int32_t>(node.number));
  return whole;
}

void explain_missing_lines(const Contention& whole, Diagnostics& diagnostics) {
  if (contention_in(whole.totals, whole.measure) != 0) return;
  const bool by_peers = whole.measure == ContentionMeasure::Peer;
  const char* other = by_peers && whole.totals.hitm() != 0 ? "tot" : whole.totals.peer() != 0 ? "peer" : nullptr;
  if (other == nullptr && whole.totals.hitm() != 0) other = "tot";
  diagnostics.note(other != nullptr ? fmt::format("the contended loads are of another kind; -d {} shows them", other)
                                    : "no sampled load took its line from another core");
}

}  // namespace

uint64_t contention_in(const AccessCounts& counts, ContentionMeasure measure) {
  if (measure == ContentionMeasure::Peer) return counts.peer();
  if (measure == ContentionMeasure::AllHitm) return counts.hitm();
  return counts[measure == ContentionMeasure::LocalHitm ? AccessCount::LocalHitm : AccessCount::RemoteHitm];
}

std::pair<uint64_t, uint64_t> rank_of_contention(const AccessCounts& counts, ContentionMeasure measure) {
  return {~contention_in(counts, measure), measure == ContentionMeasure::Peer ? 0 : ~counts.hitm()};
}

Contention find_contention(samples::Query& query, const ContentionOptions& options) {
  samples::require_memory_samples(query.header());
  Contention whole = empty_contention(query, options);
  if (!options.only_totals) whole.stacks = prepare_access_graphs(query, options.graph);
  std::optional<SharedCounts> stacks;
  if (whole.stacks) stacks.emplace(*whole.stacks->profile, query.jobs());
  uint32_t workers = 0;
  const AccessCounters counters = query.run({.in_any_order = true}, [&] {
    auto counter = std::make_unique<AccessCounter>(query);
    if (stacks) counter->count_stacks(*whole.stacks->profile, *stacks, workers++);
    return counter;
  });
  for (const auto& counter : counters) whole.totals += counter->totals();

  const bool all_lines = options.all_lines && !options.only_totals;
  std::vector<LineFinder::Line> lines = LineFinder(counters, whole.line_size).find(all_lines);
  for (const LineFinder::Line& line : lines) {
    if (line.counts.hitm() == 0 && line.counts.peer() == 0) continue;
    ++whole.shared_lines;
    whole.on_shared_lines += line.counts;
  }
  if (options.only_totals) return whole;
  explain_missing_lines(whole, query.diagnostics());

  choose_lines(lines, whole, all_lines);
  AccessWidths widths(query.header().arch);
  for (LineFinder::Line& line : lines) {
    for (LineAccess& each : line.accesses) each.width = widths.of(*each.accessor);
  }
  const NodeMap nodes(query.header().machine);
  whole.lines.resize(lines.size());
  parallel_for(lines.size(), query.jobs(), [&](size_t at) {
    CacheLine& line = whole.lines[at] = {Address{lines[at].address}, lines[at].counts};
    judge_sharing(lines[at].accesses, whole.measure, line);
    add_access_rows(lines[at].accesses, whole, nodes, line);
  });
  if (std::ranges::any_of(whole.lines, &CacheLine::lacks_widths)) {
    query.diagnostics().note(
        "some sharing is unknown because the width of an access is; that takes a precise event, the binary and LLVM");
  }
  if (whole.stacks) {
    for (const auto& counter : counters) counter->hand_over_stacks();
    whole.stacks->profile->set_interval(std::move(*stacks).finish());
    std::vector<std::span<const LineAccess>> accesses;
    accesses.reserve(lines.size());
    for (const LineFinder::Line& line : lines) accesses.emplace_back(line.accesses);
    add_access_graphs(counters, accesses, whole);
  }
  return whole;
}

}  // namespace perfly::profile
