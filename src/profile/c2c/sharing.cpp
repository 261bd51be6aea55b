// Whether threads contend for a line because they share its data, or only the line.
//
// An access uses the bytes that its instruction covers, and all of the member that the debug information places there.
// A thread's contended loads are true sharing if other threads write those bytes, and write mostly what this one uses:
//
//     thread 1                thread 2            thread 1's loads of a
//     loads a, stores a       stores b            false: nobody else writes a
//     loads a                 stores a            true
//     loads a and b           stores a and b      true: it needs both, as with a lock and what that guards
//     loads a                 stores a once,      false: the line moves because of b
//                             and b often
//
// Without its instruction, an access may be a byte, or a vector that covers the rest of the line. Its member does not
// tell, since compilers copy several at once. A load is judged both ways, and is unknown if they disagree.
#include <algorithm>
#include <map>
#include <ranges>

#include "profile/c2c/line_accesses.h"
#include "samples/data_types.h"

namespace perfly::profile {
namespace {

struct DatumUse {
  uint64_t accesses = 0, writes = 0;

  void operator+=(const DatumUse& other) {
    accesses += other.accesses;
    writes += other.writes;
  }
  DatumUse operator-(const DatumUse& other) const { return {accesses - other.accesses, writes - other.writes}; }
};

// Each CPU has an idle task of its own, though all have the id 0.
using Sharer = std::pair<const session::Task*, int32_t>;
Sharer sharer_of(const Accessor& accessor) { return {accessor.task, raw(accessor.task->tid) == 0 ? accessor.cpu : 0}; }

// Bytes, from the start of the line. A member may begin before that.
struct Extent {
  int64_t start, end;

  bool overlaps(const Extent& other) const { return start < other.end && other.start < end; }
  auto operator<=>(const Extent&) const = default;
};

using Cause = uint64_t SharingCounts::*;

class LineUse {
 public:
  void add(Extent extent, const LineAccess& each) {
    const DatumUse use{each.access->samples, each.accessor->kind.writes() ? each.access->samples : 0};
    by_sharer_[sharer_of(*each.accessor)][extent] += use;
    by_extent_[extent] += use;
  }

  Cause cause_of(Extent extent, const LineAccess& each) {
    Cause& cause = causes_[{sharer_of(*each.accessor), extent}];
    if (cause == nullptr) cause = find_cause(extent, by_sharer_.at(sharer_of(*each.accessor)));
    return cause;
  }

 private:
  using Uses = std::map<Extent, DatumUse>;

  Cause find_cause(Extent loaded, const Uses& own) const {
    // All of these are what the other threads did.
    DatumUse on_line, on_used_data, on_datum;
    for (const auto& [extent, all] : by_extent_) {
      const DatumUse others = own.contains(extent) ? all - own.at(extent) : all;
      on_line += others;
      if (std::ranges::any_of(own | std::views::keys, std::bind_front(&Extent::overlaps, extent)))
        on_used_data += others;
      if (extent.overlaps(loaded)) on_datum += others;
    }
    // Somebody wrote, unsampled. If no other thread uses any of this one's data, it was not to those.
    if (on_line.writes == 0)
      return on_line.accesses != 0 && on_used_data.accesses == 0 ? &SharingCounts::falsely : &SharingCounts::unknown;
    const bool is_true = on_datum.writes != 0 && on_used_data.writes >= on_line.writes - on_used_data.writes;
    return is_true ? &SharingCounts::truly : &SharingCounts::falsely;
  }

  std::map<Sharer, Uses> by_sharer_;
  Uses by_extent_;
  std::map<std::pair<Sharer, Extent>, Cause> causes_;
};

// The least that an access uses, and the most.
std::array<Extent, 2> extents_of(const LineAccess& each, std::optional<int64_t> member_start) {
  const auto offset = static_cast<int64_t>(each.offset);
  const Extent least{member_start.value_or(offset), offset + std::max<int64_t>(each.width, 1)};
  return {least, each.width != 0 ? least : Extent{least.start, INT64_MAX}};
}

void count_thread(std::vector<ThreadAccesses>& threads, const LineAccess& each) {
  const session::Task* task = each.accessor->task;
  if (threads.empty() || threads.back().task != task) threads.push_back({task, 0});
  threads.back().samples += each.access->samples;
}

// Returns where its member starts, if the debug information has one.
std::optional<int64_t> name_offset(const LineAccess& each, LineOffset& offset) {
  const AccessedRegion& region = *each.region;
  std::optional<samples::Datum> datum =
      samples::datum_at({.object = region.object,
                         .symbol = region.variable,
                         .symbol_offset = each.access->address - region.variable_start});
  if (!datum) return std::nullopt;
  offset.variable = region.variable->name();
  offset.member = std::move(datum->name);
  offset.type = datum->type;
  return datum->type.empty() ? std::nullopt : std::optional(static_cast<int64_t>(offset.offset - datum->offset));
}

}  // namespace

Sharing SharingCounts::verdict() const {
  constexpr uint64_t kLeastPart = 10;  // a tenth
  if (falsely + truly <= unknown) return Sharing::Unknown;
  if (std::min(falsely, truly) * kLeastPart >= falsely + truly) return Sharing::Both;
  return falsely > truly ? Sharing::False : Sharing::True;
}

void judge_sharing(std::span<LineAccess> accesses, ContentionMeasure measure, CacheLine& line) {
  std::ranges::sort(accesses, {}, [](const LineAccess& each) {
    const session::Task& task = *each.accessor->task;
    return std::tuple(each.offset, task.tid, task.index, each.region->variable == nullptr);
  });
  LineUse least_use, most_use;
  std::vector<std::optional<int64_t>> member_starts;  // by offset
  for (const LineAccess& each : accesses) {
    if (line.offsets.empty() || line.offsets.back().offset != each.offset)
      member_starts.push_back(name_offset(each, line.offsets.emplace_back(LineOffset{each.offset})));
    LineOffset& offset = line.offsets.back();
    const AccessKind kind = each.accessor->kind;
    offset.counts.add(kind, each.access->samples);
    if (kind.is(AccessCount::Loads)) count_thread(offset.readers, each);
    if (kind.writes()) count_thread(offset.writers, each);
    const auto [least, most] = extents_of(each, member_starts.back());
    least_use.add(least, each);
    most_use.add(most, each);
  }

  size_t at = 0;
  for (const LineAccess& each : accesses) {
    if (line.offsets[at].offset != each.offset) ++at;
    if (!each.accessor->kind.is_contended()) continue;
    AccessCounts counts;
    counts.add(each.accessor->kind, each.access->samples);
    const auto [least, most] = extents_of(each, member_starts[at]);
    Cause cause = least_use.cause_of(least, each);
    if (cause != most_use.cause_of(most, each)) {
      cause = &SharingCounts::unknown;
      line.lacks_widths = true;
    }
    line.offsets[at].sharing.*cause += contention_in(counts, measure);
    line.sharing.*cause += contention_in(counts, measure);
  }
}

}  // namespace perfly::profile
