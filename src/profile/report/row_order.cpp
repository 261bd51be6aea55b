#include "profile/report/row_order.h"

#include <algorithm>
#include <utility>

namespace perfly::profile {
namespace {

std::strong_ordering compare_cells(const Cell& a, const Cell& b) {
  return std::tie(a.number, a.text, a.name, a.level, a.tie_break) <=>
         std::tie(b.number, b.text, b.name, b.level, b.tie_break);
}

// One step of the comparison of two rows. Equal numbers leave it to the cells, if there are any and they differ.
struct Criterion {
  uint64_t number;
  const Cell* cell;
};

Criterion criterion_of(const Cell* cell) {
  constexpr uint64_t kLast = uint64_t{1} << 63;
  if (cell == nullptr) return {0, nullptr};
  if (cell->unknown) return {kLast | cell->tie_break >> 1, cell};
  if (cell->number) return {(static_cast<uint64_t>(*cell->number) ^ kLast) >> 2 | kLast >> 1, cell};
  uint8_t start[8] = {};
  cell->text.copy(reinterpret_cast<char*>(start), sizeof start);
  return {load<uint64_t>(start, ByteOrder::Big) >> 2, cell};
}

void add_criteria(std::vector<Criterion>& criteria, const ReportRow& row, uint32_t depth, const ReportLayout& layout) {
  for (const ReportColumn& column : layout.order) {
    if (column.measure == Measure::None) {
      criteria.push_back(criterion_of(row.cells[column.key]));
      continue;
    }
    for (const RowCounts& counts : row.counts) {
      const uint64_t period = column.measure == Measure::Children ? counts.children_period : counts.period;
      criteria.push_back({~(column.measure == Measure::Samples ? counts.samples : period)});
    }
    if (column.measure == Measure::Children && layout.graph_mode != GraphMode::None) {
      criteria.push_back({layout.callers_first ? ~depth : depth});
    }
  }
}

// Rows and cells are scattered in memory, so what decides their order is first laid out side by side.
void sort_rows(std::vector<ReportRow>& rows, std::span<const uint32_t> depths, const ReportLayout& layout) {
  if (rows.size() < 2 || layout.order.empty()) return;
  std::vector<Criterion> criteria;
  for (size_t row = 0; row < rows.size(); ++row) {
    add_criteria(criteria, rows[row], depths.empty() ? 0 : depths[row], layout);
    if (row == 0) criteria.reserve(criteria.size() * rows.size());
  }
  const size_t width = criteria.size() / rows.size();
  struct Place {
    Criterion criterion;
    size_t row;
  };
  std::vector<Place> places(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) places[row].row = row;

  const auto before = [](const Place& a, const Place& b) {
    const auto [number, cell] = a.criterion;
    if (number != b.criterion.number) return number < b.criterion.number;
    return cell != b.criterion.cell && compare_cells(*cell, *b.criterion.cell) < 0;
  };
  const auto sort_from = [&](const auto& self, std::span<Place> range, size_t step) -> void {
    for (Place& place : range) place.criterion = criteria[place.row * width + step];
    if (!std::is_sorted(range.begin(), range.end(), before)) std::stable_sort(range.begin(), range.end(), before);
    for (size_t first = 0, last = 0; step + 1 < width && first < range.size(); first = last) {
      for (last = first + 1; last < range.size() && !before(range[first], range[last]);) ++last;
      if (last - first > 1) self(self, range.subspan(first, last - first), step + 1);
    }
  };
  sort_from(sort_from, places, 0);

  for (size_t start = 0; start < rows.size(); ++start) {
    if (places[start].row == start) continue;
    ReportRow held = std::move(rows[start]);
    size_t at = start;
    for (; places[at].row != start; at = std::exchange(places[at].row, at)) rows[at] = std::move(rows[places[at].row]);
    rows[at] = std::move(held);
    places[at].row = at;
  }
}

std::vector<ReportRow> nest_rows(std::vector<ReportRow> rows, size_t key, const ReportLayout& layout) {
  if (key + 1 >= layout.keys.size()) {
    sort_rows(rows, {}, layout);
    return rows;
  }
  std::vector<ReportRow> parents;
  absl::flat_hash_map<const Cell*, size_t> places;
  for (ReportRow& row : rows) {
    const auto [found, is_new] = places.try_emplace(row.cells[key], parents.size());
    if (is_new) {
      parents.push_back({row.cells, decltype(row.counts)(row.counts.size()), row.level, row.site});
      std::fill(parents.back().cells.begin() + key + 1, parents.back().cells.end(), nullptr);
    }
    ReportRow& parent = parents[found->second];
    for (size_t event = 0; event < row.counts.size(); ++event) {
      parent.counts[event].children_period = parent.counts[event].period += row.counts[event].period;
      parent.counts[event].children_samples = parent.counts[event].samples += row.counts[event].samples;
    }
    parent.below.push_back(std::move(row));
  }
  for (ReportRow& parent : parents) parent.below = nest_rows(std::move(parent.below), key + 1, layout);
  sort_rows(parents, {}, layout);
  return parents;
}

void drop_small_rows(std::vector<ReportRow>& rows, uint64_t total, double limit) {
  std::erase_if(rows, [&](const ReportRow& row) { return percent_of(row.counts[0].children_period, total) < limit; });
  for (ReportRow& row : rows) drop_small_rows(row.below, total, limit);
}

}  // namespace

void arrange_rows(ReportTable& table, std::span<const uint32_t> depths, const ReportLayout& layout,
                  double percent_limit) {
  if (layout.hierarchy) {
    table.rows = nest_rows(std::move(table.rows), 0, layout);
  } else {
    sort_rows(table.rows, depths, layout);
  }
  if (percent_limit > 0) drop_small_rows(table.rows, table.totals[0].period, percent_limit);
}

}  // namespace perfly::profile
