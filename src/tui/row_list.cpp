#include "tui/row_list.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "base/text.h"
#include "format/report/report_text.h"
#include "symbols/short_name.h"
#include "tui/view.h"

namespace perfly::tui {
namespace {

constexpr size_t kMeasureWidth = 9;
constexpr size_t kRowsSortedAtOnce = 256;

// By number where the key has one, and otherwise by text.
std::strong_ordering compare_cells(const profile::KeptCell* left, const profile::KeptCell* right) {
  if (left == right) return std::strong_ordering::equal;
  return std::tuple(left->number(), left->text(), left->tie_break()) <=>
         std::tuple(right->number(), right->text(), right->tie_break());
}

// A cell with a level, as in "[.] ", holds a function.
std::string with_short_name(std::string text, const profile::KeptCell& cell) {
  constexpr size_t kLevelWidth = 4;
  if (cell.level() == 0) return text;
  return text.substr(0, kLevelWidth) + symbols::short_name(std::string_view(text).substr(kLevelWidth));
}

}  // namespace

void RowList::count(std::shared_ptr<ShownProfile> profile, const EventFocus& focus) {
  profile_ = std::move(profile);
  table_ = profile_->table(focus);
  focused_ = profile_->rows().column_of(focus.event).member;
  cell_widths_ = table_->cell_widths;
  // The last column is never padded. In the others, escaped characters need more room than their bytes.
  for (size_t key = 0; key + 1 < cell_widths_.size(); ++key) {
    size_t& width = cell_widths_[key];
    width = std::max(width, trim(profile_->layout().keys[key].heading).size() + 1);
    absl::flat_hash_set<const profile::KeptCell*> measured;
    for (const profile::Row* row : table_->rows) {
      if (measured.insert(row->cells[key]).second)
        width = std::max(width, format::cell_text(*row->cells[key], *row).size());
    }
  }
}

void RowList::keep_matching_rows() {
  constexpr size_t kPortion = 4096;
  const size_t count = table_->rows.size();
  std::vector<uint8_t> matches(count, 1);
  const auto holds_text = [this](const profile::KeptCell* cell) {
    return contains_ignoring_case(cell->text(), settings_.filter);
  };
  const size_t portions = settings_.filter.empty() ? 0 : (count + kPortion - 1) / kPortion;
  parallel_for(portions, profile_->query().jobs(), [&](size_t portion) {
    for (size_t row = portion * kPortion; row < std::min(count, (portion + 1) * kPortion); ++row)
      matches[row] = std::ranges::any_of(cells_of(row), holds_text) ? 1 : 0;
  });
  shown_.clear();
  for (uint32_t row = 0; row < count; ++row) {
    if (matches[row] != 0) shown_.push_back(row);
  }
}

void RowList::arrange(const TableSettings& settings) {
  settings_ = settings;
  measures_ = {Measure::Self};
  if (profile_->layout().children) measures_.insert(measures_.begin(), Measure::Children);
  if (settings.shows_samples) measures_.push_back(Measure::Samples);
  keep_matching_rows();
  wholes_.clear();
  for (size_t member = 0; member < table_->events.size(); ++member) {
    uint64_t& whole = wholes_.emplace_back(settings.relative ? 0 : table_->totals[member].period);
    for (size_t index = 0; settings.relative && index < shown_.size(); ++index)
      whole += counts_of(shown_[index], member).own.period;
  }
  std::erase_if(shown_, [this](uint32_t row) {
    for (size_t member = 0; member < table_->events.size(); ++member) {
      if (percent(counts_of(row, member).total.period, member) >= settings_.percent_limit) return false;
    }
    return true;
  });
  sorted_ = 0;
  split_.reset();
  borders_ = {shown_.size()};
}

uint64_t RowList::measure_of(uint32_t row, size_t column) const {
  const size_t members = table_->events.size();
  const profile::RowCounts& counts = counts_of(row, members == 1 ? 0 : column % members);
  const Measure measure = measures_[members == 1 ? column : column / members];
  return measure == Measure::Children ? counts.total.period
         : measure == Measure::Self   ? counts.own.period
                                      : counts.own.samples;
}

// No two rows are equal.
bool RowList::precedes(uint32_t left, uint32_t right) const {
  if (settings_.reversed) std::swap(left, right);
  size_t column = settings_.sort_column;
  if (column >= measure_count()) {
    const size_t key = column - measure_count();
    if (const auto order = compare_cells(cells_of(left)[key], cells_of(right)[key]); std::is_neq(order))
      return std::is_lt(order);
    column = focused_;
  }
  if (const auto order = measure_of(left, column) <=> measure_of(right, column); std::is_neq(order))
    return std::is_gt(order);
  const uint64_t left_self = counts_of(left, focused_).own.period;
  const uint64_t right_self = counts_of(right, focused_).own.period;
  if (left_self != right_self) return left_self < right_self;  // a caller before its callee
  const profile::RowCells& first = cells_of(left);
  const profile::RowCells& second = cells_of(right);
  const auto order =
      std::lexicographical_compare_three_way(first.begin(), first.end(), second.begin(), second.end(), compare_cells);
  return std::is_neq(order) ? std::is_lt(order) : left < right;
}

// The first screens take a single pass over the rows, because their pivot is chosen near the front.
void RowList::choose_pivot(std::span<const uint32_t> part) {
  std::array<uint32_t, kRowsSortedAtOnce> probes{};
  for (size_t index = 0; index < probes.size(); ++index) probes[index] = part[index * part.size() / probes.size()];
  const size_t rank = sorted_ == 0 ? 1 + probes.size() * kRowsSortedAtOnce / 2 / part.size() : probes.size() / 2;
  std::ranges::nth_element(probes, probes.begin() + static_cast<ptrdiff_t>(rank),
                           [this](uint32_t left, uint32_t right) { return precedes(left, right); });
  split_ = Split{probes[rank], 0, {}};
}

// One short step of a quicksort that finishes the front first. Splitting keeps the rows in the order of their memory.
void RowList::sort_a_little() {
  constexpr size_t kRowsSplitAtOnce = 4096;
  const std::span<uint32_t> part = std::span(shown_).subspan(sorted_, borders_.back() - sorted_);
  if (part.size() <= kRowsSortedAtOnce) {
    std::ranges::sort(part, [this](uint32_t left, uint32_t right) { return precedes(left, right); });
    sorted_ = borders_.back();
    borders_.pop_back();
    return;
  }
  if (!split_) choose_pivot(part);
  auto& [pivot, earlier, later] = *split_;
  const size_t done = earlier + later.size();
  for (const uint32_t row : part.subspan(done, std::min(part.size() - done, kRowsSplitAtOnce))) {
    if (precedes(row, pivot)) {
      part[earlier++] = row;
    } else {
      later.push_back(row);
    }
  }
  if (earlier + later.size() < part.size()) return;
  std::ranges::copy(later, part.subspan(earlier).begin());
  borders_.push_back(sorted_ + earlier);
  split_.reset();
}

bool RowList::sort_at_least(size_t count, TimeBudget& budget) {
  while (sorted_ < std::min(count, shown_.size())) {
    if (!budget.allows_step()) return false;
    sort_a_little();
  }
  return true;
}

// The last column gets what is left, and at least half.
std::string RowList::join_cells(std::span<const std::string> texts, size_t width, size_t shift) const {
  constexpr size_t kLeastCell = 8;
  const size_t room = width - std::min(width, 2 + kMeasureWidth * measure_count());
  std::string text;
  for (size_t key = 0; key < texts.size(); ++key) {
    text += "  ";
    if (key + 1 == texts.size()) {
      text += texts[key];
    } else {
      const size_t widest = shift > 0 ? SIZE_MAX : std::max(room / 2 / (texts.size() - 1), kLeastCell);
      text += fit(texts[key], std::min(cell_widths_[key], widest));
    }
  }
  return skip_cells(text, shift);
}

// As in the text, one name heads the columns of a group's events. Sorting by one of them shows its number.
Line RowList::heading(size_t width, size_t shift) const {
  const size_t sort_column = settings_.sort_column;
  const std::string arrow = (sort_column < measure_count()) != settings_.reversed ? "↓" : "↑";
  const size_t members = table_->events.size();
  std::string text = " ";
  for (size_t index = 0; index < measures_.size(); ++index) {
    std::string name = profile_->layout().children ? "Self" : "Overhead";
    if (measures_[index] != Measure::Self) name = measures_[index] == Measure::Children ? "Children" : "Samples";
    if (sort_column / members == index) name += (members > 1 ? fmt::format(" {}", sort_column % members) : "") + arrow;
    text.append(members * kMeasureWidth - width_of(name), ' ').append(name);
  }
  std::vector<std::string> names;
  for (const profile::SortKey& key : profile_->layout().keys)
    names.push_back(printable(trim(key.heading)) + (sort_column == measure_count() + names.size() ? arrow : ""));
  return {{{text + join_cells(names, width, shift), Style::Heading}}};
}

Line RowList::line_of(uint32_t row, std::string sign, size_t width, size_t shift) const {
  Line line{{{std::move(sign)}}};
  const size_t members = table_->events.size();
  for (size_t column = 0; column < measure_count(); ++column) {
    const uint64_t value = measure_of(row, column);
    line.spans.push_back(measures_[column / members] == Measure::Samples
                             ? Span{fmt::format("{:{}.0f}", profile_->in_samples(value), kMeasureWidth)}
                             : percent_span(percent(value, column % members), kMeasureWidth));
  }
  std::vector<std::string> texts;
  for (const profile::KeptCell* cell : cells_of(row)) {
    texts.push_back(format::cell_text(*cell, *table_->rows[row]));
    if (shift == 0) texts.back() = with_short_name(std::move(texts.back()), *cell);
  }
  line.spans.push_back({join_cells(texts, width, shift)});
  return line;
}

}  // namespace perfly::tui
