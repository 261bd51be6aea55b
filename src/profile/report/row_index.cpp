#include "profile/report/row_index.h"

#include "base/parallel.h"

namespace perfly::profile {
namespace {

auto content_of(const Cell& cell) { return std::tie(cell.text, cell.number, cell.name, cell.level, cell.identity); }

}  // namespace

size_t RowIndex::CellContent::operator()(const Cell* cell) const {
  return cell->identity != nullptr ? absl::Hash<const void*>()(cell->identity) : absl::Hash<std::string>()(cell->text);
}

bool RowIndex::CellContent::operator()(const Cell* a, const Cell* b) const { return content_of(*a) == content_of(*b); }

const Cell* RowIndex::intern(Cell cell) {
  if (const auto found = cells_.find(&cell); found != cells_.end()) return *found;
  return *cells_.insert(&report_.cells.emplace_back(std::move(cell))).first;
}

RowIndex::RowIndex(Report& report, const session::SampleFilter& filter, unsigned jobs)
    : report_(report), cell_by_word_(report.layout.keys.size()) {
  const SiteTable& sites = *report.sites;
  if (report.layout.site_detail() != SiteTable::Detail::Object) {
    constexpr size_t kPortion = 256;
    parallel_for((sites.size() + kPortion - 1) / kPortion, jobs, [&](size_t portion) {
      for (size_t id = portion * kPortion; id < std::min(sites.size(), (portion + 1) * kPortion); ++id) {
        if (const symbols::Symbol* symbol = sites[id].frame->symbol()) symbol->name();  // demangles it, once
      }
    });
  }
  absl::flat_hash_map<Cells, uint32_t> code_ids;
  Cells cells;
  sites_.reserve(sites.size());
  for (uint32_t id = 0; id < sites.size(); ++id) {
    if (filter.selects_code() && !filter.matches_code(*sites[id].frame)) {
      sites_.push_back({kHidden});
      continue;
    }
    cells.clear();
    for (const SortKey& key : report.layout.keys) {
      if (key.source == SortKey::Source::Code) cells.push_back(intern(key.describe_site(sites[id])));
    }
    const auto [found, is_new] = code_ids.try_emplace(cells, codes_.size());
    if (is_new) codes_.push_back(cells);
    sites_.push_back({found->second});
  }
}

uint32_t RowIndex::add_context(uint32_t table, std::span<const uint64_t> words) {
  Cells cells;
  for (size_t key = 0; key < report_.layout.keys.size(); ++key) {
    if (report_.layout.keys[key].source == SortKey::Source::Code) continue;
    const uint64_t word = words[1 + cells.size()];
    const Cell*& cell = cell_by_word_[key][word];
    if (cell == nullptr) cell = intern(report_.layout.keys[key].describe(word));
    cells.push_back(cell);
  }
  const auto [found, is_new] = context_ids_.try_emplace({table, cells}, contexts_.size());
  if (is_new) contexts_.push_back({table, std::move(cells)});
  return found->second;
}

uint32_t RowIndex::find_row(uint32_t context, uint32_t site) {
  const uint32_t code = sites_[site].code;
  if (code == kHidden) return kHidden;
  const auto [found, is_new] = row_ids_.try_emplace(uint64_t{context} << 32 | code, rows_.size());
  if (is_new) rows_.push_back({context, code});
  return found->second;
}

std::vector<const Cell*> RowIndex::cells_of(uint32_t row) const {
  auto context_cell = contexts_[rows_[row].context].cells.begin();
  auto code_cell = codes_[rows_[row].code].begin();
  Cells cells;
  cells.reserve(report_.layout.keys.size());
  for (const SortKey& key : report_.layout.keys) {
    cells.push_back(key.source == SortKey::Source::Code ? *code_cell++ : *context_cell++);
  }
  return cells;
}

}  // namespace perfly::profile
