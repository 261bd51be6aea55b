#include "profile/rows/row_index.h"

#include <algorithm>

#include "base/parallel.h"

namespace perfly::profile {
namespace {

auto content_of(const Cell& cell) {
  return std::tuple(cell.identity, cell.tie_break, std::string_view(cell.text), cell.number, cell.name, cell.level);
}
auto content_of(const KeptCell& cell) {
  return std::tuple(cell.identity(), cell.tie_break(), cell.text(), cell.number(), cell.name(), cell.level());
}

uint64_t hash_of_cell(const Cell& cell) {
  // Unknown code has one text in every object that was sampled at that offset.
  using Content = std::tuple<std::string_view, std::string_view, uint64_t>;
  return cell.identity != nullptr ? absl::Hash<const void*>()(cell.identity)
                                  : absl::Hash<Content>()({cell.text, cell.name, cell.tie_break});
}

// For each of the things that have these hashes, the first that equals it.
template <class AreEqual>
std::vector<uint32_t> first_equals(std::span<const uint64_t> hashes, AreEqual are_equal) {
  constexpr size_t kAhead = 16;
  HashIndex index(hashes.size());
  std::vector<uint32_t> firsts(hashes.size()), distinct;
  distinct.reserve(hashes.size());
  for (uint32_t at = 0; at < hashes.size(); ++at) {
    if (at + kAhead < hashes.size()) index.prefetch(hashes[at + kAhead]);
    const uint32_t number =
        index.find_or_add(hashes[at], [&](uint32_t known) { return are_equal(distinct[known], at); });
    if (number == distinct.size()) distinct.push_back(at);
    firsts[at] = distinct[number];
  }
  return firsts;
}

}  // namespace

RowIndex::RowIndex(const Profile& profile, std::span<const uint32_t> tables)
    : keys_(profile.options.keys),
      code_keys_(std::ranges::count(keys_, SortKey::Source::Code, &SortKey::source)),
      key_cells_(keys_.size()),
      site_cells_(profile.sites.size() * code_keys_),
      first_contexts_(profile.parts.size()),
      first_rows_(profile.sites.size()) {
  std::vector<size_t> word_keys;
  for (size_t key = 0, column = 0; key < keys_.size(); ++key) {
    if (keys_[key].source != SortKey::Source::Code) {
      word_keys.push_back(key);
      continue;
    }
    keys_[key].detail == Detail::Object ? describe_objects(key, column, profile.sites)
                                        : describe_sites(key, column, profile.sites, profile.query->jobs());
    ++column;
  }
  find_row_sites(profile);

  constexpr size_t kManyContexts = 4096;
  for (const auto& interval : profile.intervals) {
    for (size_t part = 0; part < profile.parts.size(); ++part) {
      if (profile.parts[part].interval == interval.get()) first_contexts_[part] = context_count_;
    }
    context_count_ += interval->contexts.size();
  }
  parallel_for(word_keys.size(), context_count_ < kManyContexts ? 1 : profile.query->jobs(),
               [&](size_t word) { describe_words(word_keys[word], word, profile); });
  find_row_contexts(profile, tables);
}

const KeptCell* RowIndex::KeyCells::intern(const Cell& cell) {
  const uint32_t number = index.find_or_add(
      hash_of_cell(cell), [&](uint32_t known) { return content_of(*cells[known]) == content_of(cell); });
  return number < cells.size() ? cells[number] : cells.emplace_back(KeptCell::keep(cell, memory));
}

void RowIndex::describe_objects(size_t key, size_t column, const SiteTable& sites) {
  absl::flat_hash_map<const symbols::Object*, const KeptCell*> known;
  for (uint32_t site = 0; site < sites.size(); ++site) {
    const KeptCell*& cell = known[sites[site].object];
    if (cell == nullptr) cell = key_cells_[key].intern(keys_[key].describe_site(sites[site]));
    site_cells_[site * code_keys_ + column] = cell;
  }
}

void RowIndex::describe_words(size_t key, size_t word, const Profile& profile) {
  constexpr size_t kAhead = 8;
  KeyCells& own = key_cells_[key];
  own.by_context.reserve(context_count_);
  HashIndex index;
  std::vector<std::pair<uint64_t, const KeptCell*>> described;
  for (const auto& interval : profile.intervals) {
    const StableArray<Context>& contexts = interval->contexts;
    const auto hash_at = [&](size_t at) { return HashIndex::mix(0, contexts[at].words[word]); };
    for (size_t at = 0; at < contexts.size(); ++at) {
      if (at + 6 * kAhead < contexts.size()) prefetch_line(&contexts[at + 6 * kAhead].words[word]);
      index.prefetch_ahead(hash_at, at, contexts.size(), described);
      const uint64_t value = contexts[at].words[word];
      const uint32_t number =
          index.find_or_add(hash_at(at), [&](uint32_t known) { return described[known].first == value; });
      if (number == described.size()) described.emplace_back(value, own.intern(keys_[key].describe(value)));
      own.by_context.push_back(described[number].second);
    }
  }
}

// Demangling and formatting are most of the work, and need no order.
void RowIndex::describe_sites(size_t key, size_t column, const SiteTable& sites, unsigned jobs) {
  constexpr size_t kPortion = 512;
  const size_t portions = (sites.size() + kPortion - 1) / kPortion;
  const size_t first_portion = described_.size();
  described_.resize(first_portion + portions);
  const auto cell_at = [&](size_t site) -> const KeptCell*& { return site_cells_[site * code_keys_ + column]; };
  std::vector<uint64_t> hashes(sites.size());
  parallel_for(portions, jobs, [&](size_t portion) {
    const size_t first = portion * kPortion;
    std::vector<Cell> made;
    made.reserve(kPortion);
    size_t bytes = 0;
    for (size_t site = first; site < std::min(sites.size(), first + kPortion); ++site)
      bytes += KeptCell::size_for(made.emplace_back(keys_[key].describe_site(sites[site])));
    std::pmr::memory_resource& memory = described_[first_portion + portion].emplace(bytes);
    for (size_t at = 0; at < made.size(); ++at) {
      hashes[first + at] = hash_of_cell(made[at]);
      cell_at(first + at) = KeptCell::keep(made[at], memory);
    }
  });

  const std::vector<uint32_t> firsts =
      first_equals(hashes, [&](uint32_t a, uint32_t b) { return content_of(*cell_at(a)) == content_of(*cell_at(b)); });
  for (uint32_t site = 0; site < sites.size(); ++site) cell_at(site) = cell_at(firsts[site]);
}

void RowIndex::find_row_sites(const Profile& profile) {
  const SiteTable& sites = profile.sites;
  const samples::Filter& filter = profile.query->filter();
  std::vector<uint64_t> hashes(sites.size());
  for (uint32_t site = 0; site < sites.size(); ++site) {
    for (const KeptCell* cell : cells_of_site(site))
      hashes[site] = HashIndex::mix(hashes[site], reinterpret_cast<uint64_t>(cell));
  }
  row_sites_ = first_equals(
      hashes, [this](uint32_t a, uint32_t b) { return std::ranges::equal(cells_of_site(a), cells_of_site(b)); });
  if (!profile.options.like_perf) return;
  row_sites_[SiteTable::kCutMark] = kHidden;
  for (uint32_t site = 0; profile.options.omissions.hides_row && site < sites.size(); ++site) {
    if (profile.options.omissions.hides_row(sites[site])) row_sites_[site] = kHidden;
  }
  for (uint32_t site = 0; filter.selects_code() && site < sites.size(); ++site) {
    if (!filter.matches_code(sites[site].object, sites[site].symbol)) row_sites_[site] = kHidden;
  }
}

void RowIndex::find_row_contexts(const Profile& profile, std::span<const uint32_t> tables) {
  context_tables_.reserve(context_count_);
  for (const auto& interval : profile.intervals) {
    for (const Context& context : interval->contexts.items()) context_tables_.push_back(tables[context.event]);
  }
  std::vector<uint64_t> hashes(context_tables_.size());
  for (size_t at = 0; at < hashes.size(); ++at) hashes[at] = HashIndex::mix(0, context_tables_[at]);
  for (const KeyCells& key : key_cells_) {
    for (size_t at = 0; at < key.by_context.size(); ++at)
      hashes[at] = HashIndex::mix(hashes[at], reinterpret_cast<uint64_t>(key.by_context[at]));
  }
  row_contexts_ = first_equals(hashes, [this](uint32_t a, uint32_t b) {
    return context_tables_[a] == context_tables_[b] && std::ranges::all_of(key_cells_, [=](const KeyCells& key) {
             return key.by_context.empty() || key.by_context[a] == key.by_context[b];
           });
  });
  first_rows_of_contexts_.resize(row_contexts_.size());
}

uint32_t RowIndex::find_row(uint32_t context, uint32_t site) {
  auto row = static_cast<uint32_t>(rows_.size());
  FirstRow& of_context = first_rows_of_contexts_[context];
  if (first_rows_[site].key == kHidden) {
    first_rows_[site] = {context, row};
  } else if (of_context.key == kHidden) {
    of_context = {site, row};
  } else {
    row = of_context.key == site ? of_context.row : further_rows_.try_emplace({context, site}, row).first->second;
  }
  if (row == rows_.size()) rows_.push_back({context, site});
  return row;
}

RowCells RowIndex::cells_of(uint32_t row) const {
  const KeptCell* const* code_cell = cells_of_site(rows_[row].site).data();
  RowCells cells(keys_.size());
  for (size_t key = 0; key < keys_.size(); ++key)
    cells[key] =
        keys_[key].source == SortKey::Source::Code ? *code_cell++ : key_cells_[key].by_context[rows_[row].context];
  return cells;
}

void RowIndex::prefetch_cells_after(uint32_t row) const {
  constexpr size_t kAhead = 8;
  if (row + 2 * kAhead >= rows_.size()) return;
  prefetch_line(static_cast<const void*>(cells_of_site(rows_[row + 2 * kAhead].site).data()));
  for (const KeptCell* cell : cells_of_site(rows_[row + kAhead].site)) prefetch_thing(cell);
}

}  // namespace perfly::profile
