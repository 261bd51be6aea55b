#include "profile/rows/row_builder.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/parallel.h"

namespace perfly::profile {
namespace {

// The rows are made side by side, in portions of so many numbers.
constexpr uint32_t kRowsInAPortion = 4096;

std::vector<uint32_t> tables_of(std::span<const RowBuilder::EventColumn> columns) {
  std::vector<uint32_t> tables(columns.size());
  std::ranges::transform(columns, tables.begin(), &RowBuilder::EventColumn::table);
  return tables;
}

}  // namespace

RowBuilder::RowBuilder(Profile& profile, RowOptions options)
    : profile_(profile), options_(options), columns_(find_columns()), index_(profile, tables_of(columns_)) {
  parallel_for(profile.parts.size(), profile.query->jobs(), [&](size_t part) { make_call_tree(profile.parts[part]); });
  if (options.uses_profile_up) {
    for (const auto& interval : profile.intervals) interval->stacks = DistinctStacks();
  }
  shares_ = count_shares({});
}

std::vector<RowBuilder::EventColumn> RowBuilder::find_columns() const {
  std::vector<EventColumn> columns(profile_.events.size());
  const std::vector<RowTable> tables = make_empty_tables();
  for (uint32_t table = 0; table < tables.size(); ++table) {
    for (uint32_t member = 0; member < tables[table].events.size(); ++member)
      columns[tables[table].events[member]->index] = {table, member};
  }
  return columns;
}

std::vector<RowTable> RowBuilder::make_empty_tables() const {
  const ProfileEvents& events = profile_.events;
  std::vector<RowTable> tables;
  for (uint32_t event = 0; event < events.size(); ++event) {
    if (events.leader_of(event) != event) continue;
    RowTable& table = tables.emplace_back(RowTable{events.title(event)});
    table.cell_widths.resize(profile_.options.keys.size());
    for (const uint32_t member : events.beside(event)) {
      table.events.push_back(&events[member]);
      table.totals.push_back(profile_.totals[member].weight);
      for (size_t at = 0, measures = profile_.options.measures.size(); at < measures; ++at) {
        DerivedAmount& total = table.derived_totals.emplace_back();
        for (const auto& interval : profile_.intervals) total += interval->derived_totals[member * measures + at];
      }
    }
  }
  return tables;
}

RowBuilder::Shares RowBuilder::count_shares(const Focus& focus) {
  constexpr size_t kAhead = 8;
  std::vector<SiteRole> roles(profile_.sites.size());
  for (uint32_t id = 0; id < roles.size(); ++id) {
    const Site& site = profile_.sites[id];
    roles[id] = {focus.has(site) ? index_.row_site_of(id) : RowIndex::kHidden,
                 site.object != nullptr ? level_of(site.object, {}) : '\0'};
  }
  Shares all(profile_.parts.size());
  parallel_for(all.size(), profile_.query->jobs(), [&](size_t index) {
    ProfilePart& part = profile_.parts[index];
    all[index] = count_row_shares(part, roles, options_);
    if (options_.uses_profile_up) part.samples = std::vector<StackSamples>();
  });
  for (size_t part = 0; part < all.size(); ++part) {
    const std::span<RowShare> shares = all[part];
    for (size_t at = 0; at < shares.size(); ++at) {
      if (at + kAhead < shares.size()) index_.prefetch(shares[at + kAhead].row_site);
      shares[at].row = index_.row_of(index_.row_context_of(part, shares[at].context), shares[at].row_site);
    }
  }
  return all;
}

bool RowBuilder::rows_span_objects() const {
  for (uint32_t site = 0; site < profile_.sites.size(); ++site) {
    const uint32_t row_site = index_.row_site_of(site);
    if (row_site != RowIndex::kHidden && profile_.sites[row_site].object != profile_.sites[site].object) return true;
  }
  return false;
}

Rows RowBuilder::build(const Focus& focus) {
  Rows rows{make_empty_tables()};
  if (focus.object && rows_span_objects()) {
    add_rows(count_shares(focus), {focus.thread}, rows);
  } else {
    add_rows(shares_, focus, rows);
  }
  if (options_.uses_profile_up) shares_ = Shares();
  return rows;
}

// The shares that are in focus, by the portion that their row is in.
std::vector<std::vector<RowBuilder::PartShare>> RowBuilder::deal_out(const Shares& shares, const Focus& focus) const {
  std::vector<std::vector<PartShare>> portions((index_.size() + kRowsInAPortion - 1) / kRowsInAPortion);
  for (size_t part = 0; part < shares.size(); ++part) {
    for (const RowShare& share : shares[part]) {
      const Context& context = profile_.parts[part].context(share.context);
      if (!focus.has(context) || (focus.object && !focus.has(profile_.sites[share.row_site]))) continue;
      std::vector<PartShare>& portion = portions[share.row / kRowsInAPortion];
      if (portion.empty()) portion.reserve(kRowsInAPortion + kRowsInAPortion / 4);
      portion.push_back({&share, &context});
    }
  }
  return portions;
}

// Of one portion.
std::vector<Row> RowBuilder::add_up(std::span<const PartShare> shares, std::span<const RowTable> tables) const {
  constexpr size_t kAhead = 8;
  std::vector<Row> rows;
  std::vector<FirstLevel> first_levels;
  std::vector<uint16_t> counts_until(kRowsInAPortion);  // by number: how many rows there were once it was added
  rows.reserve(std::min<size_t>(shares.size(), kRowsInAPortion));
  for (size_t at = 0; at < shares.size(); ++at) {
    if (at + kAhead < shares.size()) {
      prefetch_thing(shares[at + kAhead].share);
      prefetch_line(shares[at + kAhead].context);
    }
    const auto& [share, context] = shares[at];
    const EventColumn column = columns_[context->event];
    uint16_t& count = counts_until[share->row % kRowsInAPortion];
    if (count == 0) {
      rows.emplace_back().counts.resize(tables[column.table].events.size());
      first_levels.emplace_back();
      count = rows.size();
    }
    Row& row = rows[count - 1];
    row.id = share->row;
    row.counts[column.member] += share->counts;
    if (!profile_.options.measures.empty()) add_derived(*context, share->counts, column.member, row);
    row.depth = std::clamp<uint32_t>(share->depth, row.depth, UINT16_MAX);
    row.level = (first_levels[count - 1] = std::min(first_levels[count - 1], share->first)).level;
  }
  return rows;
}

void RowBuilder::add_derived(const Context& context, const RowCounts& counts, uint32_t member, Row& row) const {
  const std::span<const DerivedMeasure> measures = profile_.options.measures;
  const std::span<const uint64_t> factors = std::span(context.words).last(measures.size());
  std::vector<DerivedCounts>& derived = row.make_extras().derived;
  derived.resize(row.counts.size() * measures.size());
  for (size_t at = 0; at < measures.size(); ++at) {
    DerivedCounts& sums = derived[member * measures.size() + at];
    sums.own += measures[at].amount(factors[at], counts.own);
    sums.total += measures[at].amount(factors[at], counts.total);
  }
}

void RowBuilder::add_rows(const Shares& shares, const Focus& focus, Rows& rows) const {
  std::vector<std::vector<PartShare>> dealt = deal_out(shares, focus);
  const size_t keys = profile_.options.keys.size();
  rows.portions.resize(dealt.size());
  std::vector<std::vector<size_t>> widths(dealt.size());  // by portion, table and key
  parallel_for(dealt.size(), profile_.query->jobs(), [&](size_t portion) {
    rows.portions[portion] = add_up(std::exchange(dealt[portion], {}), rows.tables);
    widths[portion].resize(rows.tables.size() * keys);
    for (Row& row : rows.portions[portion]) {
      index_.prefetch_cells_after(row.id);
      row.cells = index_.cells_of(row.id);
      size_t* width = widths[portion].data() + table_of(row) * keys;
      for (const KeptCell* cell : row.cells) *width = std::max(*width, cell->width()), ++width;
    }
  });
  for (const std::vector<size_t>& found : widths) {
    for (size_t at = 0; at < found.size(); ++at) {
      size_t& width = rows.tables[at / keys].cell_widths[at % keys];
      width = std::max(width, found[at]);
    }
  }
  for (const Row& row : rows.portions | std::views::join)
    rows.tables[rows.tables.size() == 1 ? 0 : table_of(row)].rows.push_back(&row);
}

ThreadChoice RowBuilder::thread_of(const Row& row) const {
  std::map<std::pair<std::string_view, Tid>, uint64_t> periods;
  for (size_t part = 0; part < shares_.size(); ++part) {
    for (const RowShare& share : shares_[part]) {
      if (share.row != row.id) continue;
      const Context& context = profile_.parts[part].context(share.context);
      periods[{context.thread_name(), context.task->tid}] += share.counts.total.period;
    }
  }
  const auto [name, tid] = std::ranges::max_element(periods, {}, [](const auto& entry) { return entry.second; })->first;
  return {std::string(name), periods.size() == 1 ? tid : Tid::None};
}

std::vector<RowStacks> RowBuilder::find_stacks(std::span<const Row* const> rows, uint32_t member, const Focus& focus,
                                               bool frames) const {
  // By row context and row site.
  absl::flat_hash_map<uint32_t, absl::flat_hash_map<uint32_t, uint32_t>> wanted;
  std::vector<bool> is_wanted(profile_.sites.size());  // by site, in any context
  for (uint32_t at = 0; at < rows.size(); ++at) {
    wanted[index_.context_of(rows[at]->id)][index_.site_of(rows[at]->id)] = at;
    is_wanted[index_.site_of(rows[at]->id)] = true;
  }
  // A row site comes before the other sites of its row.
  for (auto site = static_cast<uint32_t>(is_wanted.size()); site-- > 0;) {
    const uint32_t row_site = index_.row_site_of(site);
    is_wanted[site] = row_site != RowIndex::kHidden && is_wanted[row_site] && focus.has(profile_.sites[site]);
  }

  struct Found {
    uint32_t row, index;
  };
  std::vector<std::array<std::vector<Found>, 2>> by_part(profile_.parts.size());  // frames, and own samples
  parallel_for(by_part.size(), profile_.query->jobs(), [&](size_t index) {
    const ProfilePart& part = profile_.parts[index];
    for (const CallTree::Root& root : part.calls.roots) {
      const auto own_rows = wanted.find(index_.row_context_of(index, root.context));
      const Context& context = part.context(root.context);
      if (own_rows == wanted.end() || columns_[context.event].member != member || !focus.has(context)) continue;
      const auto note = [&](uint32_t site, uint32_t at, std::vector<Found>& list) {
        if (!is_wanted[site]) return;
        const auto row = own_rows->second.find(index_.row_site_of(site));
        if (row != own_rows->second.end()) list.push_back({row->second, at});
      };
      for (uint32_t node = root.node + 1; frames && node < part.calls.nodes[root.node].end; ++node)
        note(part.calls.nodes[node].site, node, by_part[index][0]);
      for (uint32_t at = root.first_stack; at < root.last_stack; ++at)
        note(part.calls.stacks[at].site, at, by_part[index][1]);
    }
  });

  std::vector<RowStacks> found(rows.size());
  for (uint32_t part = 0; part < by_part.size(); ++part) {
    for (const auto [row, node] : by_part[part][0]) found[row].frames.push_back({part, node});
    for (const auto [row, stack] : by_part[part][1]) found[row].own.push_back({part, stack});
  }
  return found;
}

RowStacks RowBuilder::find_all_stacks(uint32_t event, const Focus& focus) const {
  std::vector<uint8_t> in_focus(profile_.sites.size());
  for (uint32_t site = 0; site < in_focus.size(); ++site) in_focus[site] = focus.has(profile_.sites[site]) ? 1 : 0;
  RowStacks found;
  for (uint32_t index = 0; index < profile_.parts.size(); ++index) {
    const ProfilePart& part = profile_.parts[index];
    for (const CallTree::Root& root : part.calls.roots) {
      if (part.context(root.context).event != event || !focus.has(part.context(root.context))) continue;
      uint32_t node = root.node + 1, covered_until = 0;  // by a frame in the object
      for (uint32_t stack = root.first_stack; stack < root.last_stack; ++stack) {
        const auto [end, site] = part.calls.stacks[stack];
        for (; focus.object && node <= end; ++node) {
          const CallTree::Node& frame = part.calls.nodes[node];
          if (in_focus[frame.site] != 0) covered_until = std::max(covered_until, frame.end);
        }
        if (index_.row_site_of(site) != RowIndex::kHidden && (in_focus[site] != 0 || end < covered_until))
          found.own.push_back({index, stack});
      }
    }
  }
  return found;
}

}  // namespace perfly::profile
