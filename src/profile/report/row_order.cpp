#include "profile/report/row_order.h"

#include <pdqsort.h>

#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "base/prefetch.h"

namespace perfly::profile {
namespace {

std::strong_ordering compare_cells(const KeptCell& a, const KeptCell& b) {
  const auto order_of = [](const KeptCell& cell) {
    return std::tuple(cell.number(), cell.text(), cell.name(), cell.level(), cell.tie_break());
  };
  return order_of(a) <=> order_of(b);
}

// Cells of different ranks are in that order.
uint64_t rough_rank_of(const KeptCell* cell) {
  constexpr uint64_t kLast = uint64_t{1} << 63;
  if (cell == nullptr) return 0;
  if (cell->is_unknown()) return kLast | cell->tie_break() >> 1;
  if (const std::optional<int64_t> number = cell->number())
    return (static_cast<uint64_t>(*number) ^ kLast) >> 2 | kLast >> 1;
  uint8_t start[8] = {};
  cell->text().copy(reinterpret_cast<char*>(start), sizeof start);
  return load<uint64_t>(start, ByteOrder::Big) >> 2;
}

// Rows are sorted by each of these in turn.
struct Step {
  enum class By { Cell, Measure, Derived, Depth } by;
  ReportColumn column;
  size_t event = 0;
};

class RowSorter {
 public:
  RowSorter(const ReportLayout& layout, const RowTable& table, unsigned jobs)
      : layout_(layout), table_(table), jobs_(jobs), deeper_first_(layout.callers_first) {
    const size_t events = table.events.size(), leading = layout.leading_event < events ? layout.leading_event : 0;
    for (const ReportColumn& column : layout.order) {
      if (column.measure == Measure::None) {
        steps_.push_back({Step::By::Cell, column});
        continue;
      }
      const bool is_derived = column.measure == Measure::Derived || column.measure == Measure::DerivedChildren;
      const Step::By by = is_derived ? Step::By::Derived : Step::By::Measure;
      steps_.push_back({by, column, leading});
      for (size_t event = 0; event < events; ++event) {
        if (event != leading) steps_.push_back({by, column, event});
      }
      if (column.measure == Measure::Children && layout.graph_mode != GraphMode::None)
        steps_.push_back({Step::By::Depth});
    }
  }

  void sort(std::vector<const Row*>& rows) const {
    if (rows.size() < 2 || steps_.empty()) return;
    std::vector<RankedRow> ranked(rows.size());
    for (size_t at = 0; at < rows.size(); ++at) ranked[at].row = rows[at];
    sort_from(0, ranked);
    for (size_t at = 0; at < rows.size(); ++at) rows[at] = ranked[at].row;
  }

 private:
  struct RankedRow {
    uint64_t number;
    const Row* row;
  };

  uint64_t number_of(const Row& row, const Step& step) const {
    if (step.by == Step::By::Cell) return rough_rank_of(row.cells[step.column.key]);
    if (step.by == Step::By::Depth) return deeper_first_ ? ~row.depth : row.depth;
    // The bits of numbers that are not negative are in the numbers' order.
    if (step.by == Step::By::Derived)
      return ~std::bit_cast<uint64_t>(derived_value(layout_, table_, row, step.column, step.event));
    const RowCounts& counts = row.counts[step.event];
    if (step.column.measure == Measure::Samples) return ~counts.own.samples;
    return ~(step.column.measure == Measure::Children ? counts.total.period : counts.own.period);
  }

  // Rows and cells are scattered in memory, so what decides a step is first laid out side by side.
  void sort_from(size_t index, std::span<RankedRow> ranked) const {
    constexpr size_t kAhead = 8;
    if (ranked.size() < 2 || index == steps_.size()) return;
    const Step& step = steps_[index];
    for (size_t at = 0; at < ranked.size(); ++at) {
      if (at + 2 * kAhead < ranked.size()) {
        const Row* later = ranked[at + 2 * kAhead].row;
        prefetch_line(&later->cells);
        prefetch_line(&later->depth);
        prefetch_line(static_cast<const void*>(ranked[at + kAhead + kAhead / 2].row->cells.data() +
                                               (step.by == Step::By::Cell ? step.column.key : 0)));
        const KeptCell* cell = step.by == Step::By::Cell ? ranked[at + kAhead].row->cells[step.column.key] : nullptr;
        if (cell != nullptr) prefetch_thing(cell);
      }
      ranked[at].number = number_of(*ranked[at].row, step);
    }
    pdqsort_branchless(ranked.begin(), ranked.end(),
                       [](const RankedRow& a, const RankedRow& b) { return a.number < b.number; });
    const auto sort_tied = [&](std::span<RankedRow> tied) {
      step.by == Step::By::Cell ? sort_by_cells(index, tied) : sort_from(index + 1, tied);
    };
    // Only large runs start threads, and only for their small ones.
    constexpr size_t kLargeRun = 1 << 15;
    std::vector<std::span<RankedRow>> shared_out;
    for (size_t first = 0, last = 1; first < ranked.size(); first = last++) {
      while (last < ranked.size() && ranked[last].number == ranked[first].number) ++last;
      if (last - first == 1) continue;
      const std::span<RankedRow> tied = ranked.subspan(first, last - first);
      const bool is_shared_out = ranked.size() >= kLargeRun && tied.size() < kLargeRun;
      is_shared_out ? shared_out.push_back(tied) : sort_tied(tied);
    }
    if (!shared_out.empty()) parallel_for(shared_out.size(), jobs_, [&](size_t at) { sort_tied(shared_out[at]); });
  }

  void sort_by_cells(size_t index, std::span<RankedRow> ranked) const {
    const auto cell_of = [key = steps_[index].column.key](const RankedRow& entry) { return entry.row->cells[key]; };
    const auto is_before = [](const KeptCell* a, const KeptCell* b) { return a != b && compare_cells(*a, *b) < 0; };
    if (!std::ranges::is_sorted(ranked, is_before, cell_of)) std::ranges::sort(ranked, is_before, cell_of);
    for (size_t first = 0, last = 1; first < ranked.size(); first = last++) {
      while (last < ranked.size() && !is_before(cell_of(ranked[first]), cell_of(ranked[last]))) ++last;
      sort_from(index + 1, ranked.subspan(first, last - first));
    }
  }

  const ReportLayout& layout_;
  const RowTable& table_;
  unsigned jobs_;
  bool deeper_first_;
  std::vector<Step> steps_;
};

// Replaces the rows with one for each cell of `key`, which has them below it.
void nest_rows(std::vector<const Row*>& rows, size_t key, const RowSorter& sorter, std::deque<Row>& store) {
  if (!rows.empty() && key + 1 < rows[0]->cells.size()) {
    absl::flat_hash_map<const KeptCell*, Row*> parents;
    for (const Row* row : std::exchange(rows, {})) {
      Row*& parent = parents[row->cells[key]];
      if (parent == nullptr) {
        parent = &store.emplace_back(Row{row->cells, decltype(row->counts)(row->counts.size())});
        parent->level = row->level;
        std::fill(parent->cells.begin() + key + 1, parent->cells.end(), nullptr);
        rows.push_back(parent);
      }
      for (size_t event = 0; event < row->counts.size(); ++event) parent->counts[event] += row->counts[event];
      auto& [below, derived] = parent->make_extras();
      derived.resize(row->derived().size());
      for (size_t at = 0; at < derived.size(); ++at) {
        derived[at].own += row->derived()[at].own;
        derived[at].total += row->derived()[at].total;
      }
      below.push_back(row);
    }
    for (const auto& [cell, parent] : parents) nest_rows(parent->extras->below, key + 1, sorter, store);
  }
  sorter.sort(rows);
}

}  // namespace

double derived_value(const ReportLayout& layout, const RowTable& table, const Row& row, const ReportColumn& column,
                     size_t member) {
  using Form = DerivedMeasure::Form;
  const size_t at = member * layout.measures.size() + column.key;
  const DerivedAmount amount =
      column.measure == Measure::DerivedChildren ? row.derived()[at].total : row.derived()[at].own;
  const Form form = layout.measures[column.key].form;
  const DerivedAmount whole = form == Form::Mean            ? row.counts[member].own.samples
                              : form == Form::ShareOfPeriod ? table.totals[member].period
                                                            : table.derived_totals[at];
  return whole == 0 ? 0 : (form == Form::Mean ? 1 : 100) * static_cast<double>(amount) / static_cast<double>(whole);
}

void arrange_rows(RowTable& table, const ReportLayout& layout, double percent_limit, std::deque<Row>& upper_rows,
                  unsigned jobs) {
  const RowSorter sorter(layout, table, jobs);
  const size_t first_upper = upper_rows.size();
  if (layout.hierarchy) {
    nest_rows(table.rows, 0, sorter, upper_rows);
  } else {
    sorter.sort(table.rows);
  }
  if (percent_limit <= 0) return;
  const ReportColumn first = layout.order.empty() ? ReportColumn() : layout.order.front();
  const bool is_by_latency = (first.measure == Measure::Derived || first.measure == Measure::DerivedChildren) &&
                             layout.measures[first.key].form == DerivedMeasure::Form::ShareOfItself;
  const auto is_small = [&](const Row* row) {
    if (is_by_latency) return derived_value(layout, table, *row, first, 0) < percent_limit;
    return percent_of(row->counts[0].total.period, table.totals[0].period) < percent_limit;
  };
  std::erase_if(table.rows, is_small);
  for (size_t at = first_upper; at < upper_rows.size(); ++at) std::erase_if(upper_rows[at].extras->below, is_small);
}

}  // namespace perfly::profile
