#include "tui/outline.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/text.h"
#include "symbols/short_name.h"

namespace perfly::tui {
namespace {

constexpr const char* kCallersPath = "callers";
constexpr const char* kCalleesPath = "callees";

}  // namespace

std::string site_label(const profile::Site& site) { return printable(site.graph_label()); }

void Outline::forget_entries() {
  entries_.clear();
  listed_ = 0;
}

void Outline::count(std::shared_ptr<ShownProfile> profile) {
  open_rows_.clear();
  rows_.count(std::move(profile), settings.focus);
  find_open_rows();
  arrange();
}

void Outline::arrange() {
  forget_entries();
  rows_.arrange(settings);
  if (settings.sort_column < column_count()) return;
  settings.sort_column = column_count() - 1;
  rows_.arrange(settings);
}

// The last cell leads, so that few rows need their whole name to be told from an open one.
std::string Outline::name_of_row(uint32_t row) const {
  std::string name;
  for (const profile::KeptCell* cell : rows_.cells_of(row)) name.insert(0, std::string(cell->text()) + '\0');
  return name;
}

std::string Outline::name_of(const Entry& entry) const { return name_of_row(entry.row) + entry.path; }

void Outline::find_open_rows() {
  absl::flat_hash_set<std::string> last_cells;
  for (const auto& [name, openings] : openings_) last_cells.insert(name.substr(0, name.find('\0')));
  for (uint32_t row = 0; !openings_.empty() && row < table().rows.size(); ++row) {
    const profile::RowCells& cells = rows_.cells_of(row);
    if (!cells.empty() && !last_cells.contains(std::string(cells.back()->text()))) continue;
    if (std::string name = name_of_row(row); openings_.contains(name)) open_rows_[row].name = std::move(name);
  }
}

const profile::Site* Outline::site_of(const Entry& entry) const {
  if (entry.depth == 0) return &profile().rows().site_of(*table().rows[entry.row]);
  return entry.depth > 1 && entry.node != nullptr ? &profile().site(entry.node->site) : nullptr;
}

void Outline::set_opening(const Entry& entry, Opening opening) {
  const std::string name = name_of_row(entry.row);
  if (entry.depth == 0 && opening == Opening::Shut) {
    openings_.erase(name);
    absl::erase_if(open_rows_, [&](const auto& open) { return open.second.name == name; });
  } else if (entry.depth == 0) {
    open_rows_[entry.row].name = name;
    openings_[name][kCallersPath] = openings_[name][kCalleesPath] = opening;
  } else {
    Openings& openings = openings_[name];
    const std::string below = entry.path + "\n";
    std::erase_if(openings, [&](const auto& known) { return known.first.starts_with(below); });
    openings[entry.path] = opening;
  }
  forget_entries();
}

void Outline::close_all() {
  forget_entries();
  openings_.clear();
  open_rows_.clear();
}

void Outline::list_node(Entry entry, Opening inherited, const Openings& openings, const profile::CallGraph& graph,
                        TimeBudget& budget) {
  const auto chosen = openings.find(entry.path);
  const Opening opening = chosen != openings.end() ? chosen->second : inherited;
  entry.is_open = opening != Opening::Shut;
  entries_.push_back(entry);
  if (!entry.is_open || entries_.size() >= wanted_) return;
  if (!profile().branch_out(graph, *entry.node, budget)) return entries_.push_back({entry.row, entry.depth + 1});
  std::vector<profile::CallNode>& branches = entry.node->branches;
  for (profile::CallNode& branch : branches) {
    const double percent = rows_.percent(branch.total.period);
    if (entries_.size() >= wanted_ || percent < std::max(settings.percent_limit, settings.branch_limit)) break;
    const bool goes_on = branches.size() == 1
                             ? opening != Opening::OneLevel
                             : opening == Opening::Full && percent >= profile().layout().graph_threshold;
    list_node({entry.row, entry.depth + 1, &branch, entry.path + "\n" + site_label(profile().site(branch.site))},
              goes_on ? opening : Opening::Shut, openings, graph, budget);
  }
}

void Outline::list_row(uint32_t row, TimeBudget& budget) {
  const auto found = open_rows_.find(row);
  entries_.push_back({.row = row, .is_open = found != open_rows_.end()});
  if (found == open_rows_.end() || entries_.size() >= wanted_) return;
  OpenRow& open = found->second;
  if (!open.graphs && budget.allows_step())
    open.graphs = std::make_unique<RowGraphs>(profile().graphs_of(*table().rows[row], settings.focus));
  if (!open.graphs) return entries_.push_back({row, 1});
  for (const auto& [graph, path] :
       {std::pair{&open.graphs->callers, kCallersPath}, {&open.graphs->callees, kCalleesPath}}) {
    if (graph->root.has_branches() && entries_.size() < wanted_)
      list_node({row, 1, &graph->root, path}, Opening::Shut, openings_[open.name], *graph, budget);
  }
}

void Outline::list(size_t count, TimeBudget& budget) {
  if (count <= listed_) return;
  if (!rows_.sort_at_least(count, budget) && !entries_.empty()) return;
  wanted_ = count;
  entries_.clear();
  entries_.reserve(std::min(count, rows_.sorted().size()));
  for (const uint32_t row : rows_.sorted()) {
    if (entries_.size() < count) list_row(row, budget);
  }
  if (!budget.left_work_undone()) listed_ = entries_.size() < count ? SIZE_MAX : count;
}

Line Outline::line_of(const Entry& entry, size_t width, size_t shift) const {
  const bool folds = entry.depth == 0 ? has_stacks() : entry.node != nullptr && entry.node->has_branches();
  const std::string sign = !folds ? " " : entry.is_open ? "-" : "+";
  if (entry.depth == 0) return rows_.line_of(entry.row, sign, width, shift);
  const size_t indent = 2 + 2 * entry.depth;
  const std::string start = std::string(indent - std::min(indent, shift), ' ') + sign;
  if (entry.node == nullptr) return {{{start + " …"}}};
  if (entry.depth == 1) return {{{start + " "}, {entry.path, Style::Source}}};
  const std::string label = site_label(profile().site(entry.node->site));
  return {{{start},
           percent_span(rows_.percent(entry.node->total.period), 8),
           {" " + skip_cells(shift == 0 ? symbols::short_name(label) : label, shift - std::min(indent, shift))}}};
}

}  // namespace perfly::tui
