#include "profile/report/row_order.h"

#include <algorithm>
#include <numeric>

namespace perfly::profile {
namespace {

std::strong_ordering compare_cells(const Cell* a, const Cell* b) {
  if (a == b || a == nullptr || b == nullptr) return std::strong_ordering::equal;
  return std::tie(a->unknown, a->number, a->text, a->name, a->level, a->tie_break) <=>
         std::tie(b->unknown, b->number, b->text, b->name, b->level, b->tie_break);
}

std::strong_ordering compare_descending(const ReportRow& a, const ReportRow& b, uint64_t RowCounts::* count) {
  for (size_t event = 0; event < a.counts.size(); ++event) {
    if (a.counts[event].*count != b.counts[event].*count) return b.counts[event].*count <=> a.counts[event].*count;
  }
  return std::strong_ordering::equal;
}

void sort_rows(std::vector<ReportRow>& rows, std::span<const uint32_t> depths, const ReportLayout& layout) {
  const auto compare = [&](size_t a, size_t b, const ReportColumn& column) {
    if (column.measure == Measure::None) return compare_cells(rows[a].cells[column.key], rows[b].cells[column.key]);
    if (column.measure == Measure::Samples) return compare_descending(rows[a], rows[b], &RowCounts::samples);
    if (column.measure != Measure::Children) return compare_descending(rows[a], rows[b], &RowCounts::period);
    const std::strong_ordering order = compare_descending(rows[a], rows[b], &RowCounts::children_period);
    if (order != 0 || layout.graph_mode == GraphMode::None) return order;
    return layout.callers_first ? depths[b] <=> depths[a] : depths[a] <=> depths[b];
  };
  std::vector<size_t> places(rows.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, [&](size_t a, size_t b) {
    for (const ReportColumn& column : layout.order) {
      if (const std::strong_ordering order = compare(a, b, column); order != 0) return order < 0;
    }
    return false;
  });
  std::vector<ReportRow> sorted;
  sorted.reserve(rows.size());
  for (const size_t place : places) sorted.push_back(std::move(rows[place]));
  rows = std::move(sorted);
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
      parents.push_back({row.cells, std::vector<RowCounts>(row.counts.size()), row.level, row.site});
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
