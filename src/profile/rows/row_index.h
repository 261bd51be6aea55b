// Says which row a sample, or one of its callers, belongs to. A row is a cell for each sort key. Some keys read the
// context and the others the site, so each half is worked out once, for each context and for each site:
//
//     -s comm,dso      context: thread 7, "app"  ->  cells [app]         row context 0
//                      context: thread 8, "app"  ->  cells [app]         row context 0, the first with these cells
//                      site 5: malloc in libc    ->  cells [libc.so.6]   row site 5
//                      site 9: free in libc      ->  cells [libc.so.6]   row site 5, the first with these cells
//
// A row is then a pair of a row context and a row site.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <deque>
#include <span>

#include "profile/profile.h"
#include "profile/rows/kept_cell.h"

namespace perfly::profile {

using RowCells = absl::InlinedVector<const KeptCell*, 3>;

// It owns the cells, and equal cells of a key have equal pointers.
class RowIndex {
 public:
  static constexpr uint32_t kHidden = UINT32_MAX;

  // Describes all of the profile's sites and contexts. `tables` has the table of each event.
  RowIndex(const Profile& profile, std::span<const uint32_t> tables);

  uint32_t row_context_of(size_t part, uint32_t context) const {
    return row_contexts_[first_contexts_[part] + context];
  }
  // kHidden for a site that has no row.
  uint32_t row_site_of(uint32_t site) const { return row_sites_[site]; }

  // Rows are numbered from 0 as they are first asked for.
  uint32_t row_of(uint32_t context, uint32_t site) {
    const FirstRow first = first_rows_[site];
    return first.key == context ? first.row : find_row(context, site);
  }
  void prefetch(uint32_t site) const { prefetch_line(&first_rows_[site]); }

  size_t size() const { return rows_.size(); }
  uint32_t context_of(uint32_t row) const { return rows_[row].context; }
  uint32_t site_of(uint32_t row) const { return rows_[row].site; }
  uint32_t table_of(uint32_t row) const { return context_tables_[rows_[row].context]; }
  RowCells cells_of(uint32_t row) const;
  // For a loop over the rows that reads their cells.
  void prefetch_cells_after(uint32_t row) const;

 private:
  // Most sites are in only one row, or else most contexts are.
  struct FirstRow {
    uint32_t key = kHidden;  // the other half of the pair
    uint32_t row = 0;
  };
  // The cells of one key that reads the context, or of one about objects.
  struct KeyCells {
    std::pmr::monotonic_buffer_resource memory;
    std::vector<const KeptCell*> cells;
    HashIndex index;
    std::vector<const KeptCell*> by_context;

    const KeptCell* intern(const Cell& cell);
  };
  struct RowKey {
    uint32_t context, site;
  };

  std::span<const KeptCell* const> cells_of_site(uint32_t site) const {
    return {site_cells_.data() + size_t{site} * code_keys_, code_keys_};
  }
  void describe_objects(size_t key, size_t column, const SiteTable& sites);
  void describe_sites(size_t key, size_t column, const SiteTable& sites, unsigned jobs);
  void find_row_sites(const Profile& profile);
  void describe_words(size_t key, size_t word, const Profile& profile);
  void find_row_contexts(const Profile& profile, std::span<const uint32_t> tables);
  uint32_t find_row(uint32_t context, uint32_t site);

  std::span<const SortKey> keys_;
  size_t code_keys_ = 0;
  std::vector<KeyCells> key_cells_;
  std::deque<std::optional<std::pmr::monotonic_buffer_resource>> described_;  // the cells of sites, in portions
  std::vector<const KeptCell*> site_cells_;                                   // `code_keys_` for each site
  std::vector<uint32_t> row_sites_;

  // The contexts of all intervals are numbered in one run.
  size_t context_count_ = 0;
  std::vector<uint32_t> first_contexts_;  // by part
  std::vector<uint32_t> context_tables_;
  std::vector<uint32_t> row_contexts_;

  std::vector<RowKey> rows_;
  std::vector<FirstRow> first_rows_;  // by row site
  std::vector<FirstRow> first_rows_of_contexts_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> further_rows_;
};

}  // namespace perfly::profile
