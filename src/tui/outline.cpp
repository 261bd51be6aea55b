#include "tui/outline.h"

#include <algorithm>

#include "base/text.h"
#include "tui/view.h"

namespace perfly::tui {
namespace {

constexpr std::string_view kCallersPath = "callers";
constexpr std::string_view kCalleesPath = "callees";
constexpr size_t kMeasureWidth = 9;
constexpr size_t kRowsListedAtOnce = 500;

// By number where the key has one, and otherwise by text.
bool cell_precedes(const profile::Cell* left, const profile::Cell* right) {
  return std::tie(left->number, left->text, left->tie_break) < std::tie(right->number, right->text, right->tie_break);
}

}  // namespace

std::string site_label(const profile::Site& site) { return printable(site.graph_label()); }

void Outline::count(std::shared_ptr<BrowseProfile> profile) {
  entries_.clear();
  calls_.clear();
  profile_ = std::move(profile);
  table_ = profile_->table(focus);
  texts_.assign(table_.rows.size(), {});
  cell_widths_.clear();
  for (const profile::SortKey& key : profile_->layout().keys) cell_widths_.push_back(trim(key.heading).size() + 1);
  for (const BrowseRow& row : table_.rows) {
    for (size_t key = 0; key < cell_widths_.size(); ++key)
      cell_widths_[key] = std::max(cell_widths_[key], row.cells[key]->width());
  }
  arrange();
}

const std::vector<std::string>& Outline::texts_of(uint32_t row) const {
  if (texts_[row].empty()) texts_[row] = profile_->cell_texts(table_.rows[row]);
  return texts_[row];
}

std::string Outline::name_of_row(uint32_t row) const { return join(texts_of(row), "\t"); }
std::string Outline::name_of(const Entry& entry) const { return name_of_row(entry.row) + "\n" + entry.path; }

const session::Frame* Outline::frame_of(const Entry& entry) const {
  if (entry.depth == 1) return nullptr;
  return entry.node != nullptr ? profile_->site(entry.node->site).frame : table_.rows[entry.row].frame;
}

double Outline::measure_of(uint32_t row, Measure measure) const {
  const BrowseRow& counts = table_.rows[row];
  return measure == Measure::Children ? counts.children : measure == Measure::Self ? counts.self : counts.samples;
}

bool Outline::precedes(uint32_t left, uint32_t right) const {
  const BrowseRow& first = table_.rows[left];
  const BrowseRow& second = table_.rows[right];
  if (const size_t key = sort_column - measures_.size();
      key < first.cells.size() && first.cells[key] != second.cells[key]) {
    if (cell_precedes(first.cells[key], second.cells[key])) return true;
    if (cell_precedes(second.cells[key], first.cells[key])) return false;
  }
  const Measure measure = measures_[sort_column < measures_.size() ? sort_column : 0];
  if (measure_of(left, measure) != measure_of(right, measure))
    return measure_of(left, measure) > measure_of(right, measure);
  if (first.self != second.self) return first.self < second.self;  // a caller before its callee
  const auto [one, other] = std::ranges::mismatch(first.cells, second.cells);
  return one != first.cells.end() && cell_precedes(*one, *other);
}

void Outline::sort_rows(size_t count) {
  const auto in_order = [this](uint32_t left, uint32_t right) {
    return reversed ? precedes(right, left) : precedes(left, right);
  };
  const auto start = shown_.begin() + static_cast<ptrdiff_t>(sorted_);
  sorted_ = std::min(count, shown_.size());
  if (sorted_ == shown_.size()) return std::sort(start, shown_.end(), in_order);
  std::partial_sort(start, shown_.begin() + static_cast<ptrdiff_t>(sorted_), shown_.end(), in_order);
}

void Outline::list_at_least(size_t entries) {
  if (entries <= entries_.size() || sorted_ == shown_.size()) return;
  sort_rows(std::max(entries, sorted_ + kRowsListedAtOnce));
  list_entries();
}

void Outline::arrange() {
  measures_ = {Measure::Self};
  if (profile_->layout().children) measures_.insert(measures_.begin(), Measure::Children);
  if (shows_samples) measures_.push_back(Measure::Samples);
  shown_.clear();
  double shown_period = 0;
  const auto matches = [this](const profile::Cell* cell) { return contains_ignoring_case(cell->text, filter); };
  for (uint32_t row = 0; row < table_.rows.size(); ++row) {
    if (!filter.empty() && std::ranges::none_of(table_.rows[row].cells, matches)) continue;
    shown_.push_back(row);
    shown_period += table_.rows[row].self;
  }
  whole_ = relative ? shown_period : table_.period;
  std::erase_if(shown_, [this](uint32_t row) { return percent(table_.rows[row].children) < percent_limit; });
  sort_column = std::min(sort_column, column_count() - 1);
  sorted_ = 0;
  sort_rows(kRowsListedAtOnce);
  list_entries();
}

void Outline::find_calls(std::span<const uint32_t> rows) {
  std::vector<uint32_t> missing;
  std::vector<uint32_t> ids;
  for (const uint32_t row : rows) {
    if (!calls_.try_emplace(row).second) continue;
    missing.push_back(row);
    ids.push_back(table_.rows[row].id);
  }
  if (missing.empty()) return;
  std::vector<RowCalls> found = profile_->calls_of(focus, ids);
  for (size_t index = 0; index < missing.size(); ++index) calls_[missing[index]] = std::move(found[index]);
}

void Outline::list_node(Entry entry, const std::set<std::string>& open) {
  entry.is_open = open.contains(entry.path);
  entries_.push_back(entry);
  if (!entry.is_open) return;
  profile_->branch_out(*entry.node);
  for (CallNode& branch : entry.node->branches) {
    if (percent(branch.weight) < std::max(percent_limit, branch_limit)) break;
    list_node({entry.row, &branch, entry.path + "\n" + site_label(profile_->site(branch.site)), entry.depth + 1}, open);
  }
}

void Outline::list_entries() {
  std::vector<uint32_t> open_rows;
  for (const uint32_t row : std::span(shown_).first(sorted_)) {
    if (!open_.empty() && open_.contains(name_of_row(row))) open_rows.push_back(row);
  }
  find_calls(open_rows);
  entries_.clear();
  auto next_open = open_rows.begin();
  for (const uint32_t row : std::span(shown_).first(sorted_)) {
    const bool is_open = next_open != open_rows.end() && *next_open == row;
    entries_.push_back({.row = row, .is_open = is_open});
    if (!is_open) continue;
    ++next_open;
    const std::set<std::string>& open = open_[name_of_row(row)];
    RowCalls& calls = calls_[row];
    if (calls.callers.has_branches()) list_node({row, &calls.callers, std::string(kCallersPath), 1}, open);
    if (calls.callees.has_branches()) list_node({row, &calls.callees, std::string(kCalleesPath), 1}, open);
  }
}

void Outline::mark_open(uint32_t row, CallNode& node, const std::string& path, double least_weight) {
  open_[name_of_row(row)].insert(path);
  profile_->branch_out(node);
  for (CallNode& branch : node.branches) {
    if (branch.weight < least_weight && node.branches.size() > 1) break;
    mark_open(row, branch, path + "\n" + site_label(profile_->site(branch.site)), least_weight);
  }
}

void Outline::set_open(const Entry& entry, bool open) {
  if (entry.node == nullptr && open) return open_rows({&entry, 1});
  if (entry.node == nullptr) {
    open_.erase(name_of_row(entry.row));
  } else if (open) {
    mark_open(entry.row, *entry.node, entry.path, std::numeric_limits<double>::infinity());
  } else {
    open_[name_of_row(entry.row)].erase(entry.path);
  }
  list_entries();
}

void Outline::open_rows(std::span<const Entry> entries) {
  for (const Entry& entry : entries)
    open_[name_of_row(entry.row)].insert({std::string(kCallersPath), std::string(kCalleesPath)});
  list_entries();
}

void Outline::open_fully(std::span<const Entry> entries) {
  std::vector<uint32_t> rows;
  rows.reserve(entries.size());
  for (const Entry& entry : entries) rows.push_back(entry.row);
  find_calls(rows);
  const double least_weight = whole_ * profile_->layout().graph_threshold / 100;
  for (const Entry& entry : entries) {
    if (entry.node != nullptr) {
      mark_open(entry.row, *entry.node, entry.path, least_weight);
      continue;
    }
    mark_open(entry.row, calls_[entry.row].callers, std::string(kCallersPath), least_weight);
    mark_open(entry.row, calls_[entry.row].callees, std::string(kCalleesPath), least_weight);
  }
  list_entries();
}

void Outline::close_all() {
  open_.clear();
  list_entries();
  calls_.clear();
}

// The last column gets what is left, and at least half.
std::string Outline::join_cells(std::span<const std::string> texts, size_t width, size_t shift) const {
  constexpr size_t kLeastCell = 8;
  const size_t room = width - std::min(width, 2 + kMeasureWidth * measures_.size());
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

Line Outline::heading(size_t width, size_t shift) const {
  const auto marked = [&](size_t column, std::string_view name) {
    const bool descends = (column < measures_.size()) != reversed;
    return std::string(name).append(column != sort_column ? "" : descends ? "↓" : "↑");
  };
  std::string text = " ";
  for (size_t column = 0; column < measures_.size(); ++column) {
    const std::string_view self = profile_->layout().children ? "Self" : "Overhead";
    const Measure measure = measures_[column];
    const std::string name = marked(column, measure == Measure::Children ? "Children"
                                            : measure == Measure::Self   ? self
                                                                         : "Samples");
    text.append(kMeasureWidth - width_of(name), ' ').append(name);
  }
  std::vector<std::string> names;
  for (const profile::SortKey& key : profile_->layout().keys)
    names.push_back(marked(measures_.size() + names.size(), printable(trim(key.heading))));
  return {{{text + join_cells(names, width, shift), Style::Heading}}};
}

Line Outline::line_of(const Entry& entry, size_t width, size_t shift) const {
  const auto share = [this](double period, size_t cells) {
    return Span{fmt::format("{:{}.2f}%", percent(period), cells - 1), style_of_percent(percent(period))};
  };
  const bool folds = entry.node != nullptr ? entry.node->has_branches() : has_stacks();
  const std::string sign = !folds ? " " : entry.is_open ? "-" : "+";
  if (entry.node == nullptr) {
    Line line{{{sign}}};
    for (const Measure measure : measures_) {
      const double value = measure_of(entry.row, measure);
      line.spans.push_back(measure == Measure::Samples ? Span{fmt::format("{:{}.0f}", value, kMeasureWidth)}
                                                       : share(value, kMeasureWidth));
    }
    line.spans.push_back({join_cells(texts_of(entry.row), width, shift)});
    return line;
  }
  const size_t indent = 2 + 2 * entry.depth;
  const std::string start = std::string(indent - std::min(indent, shift), ' ') + sign;
  if (entry.depth == 1) return {{{start + " "}, {entry.path, Style::Source}}};
  return {{{start},
           share(entry.node->weight, 8),
           {" " + skip_cells(site_label(profile_->site(entry.node->site)), shift - std::min(indent, shift))}}};
}

}  // namespace perfly::tui
