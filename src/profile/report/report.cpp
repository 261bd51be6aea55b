#include "profile/report/report.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

#include "base/parallel.h"
#include "profile/report/row_index.h"
#include "profile/report/row_order.h"

namespace perfly::profile {
namespace {

using Collectors = std::vector<std::unique_ptr<ReportCollector>>;

std::vector<ReportTable> make_empty_tables(const perfdata::EventList& events, std::optional<bool> group) {
  const bool has_groups =
      std::ranges::any_of(events, [](const perfdata::Event& event) { return event.group_size > 1; });
  const bool forced = group.value_or(false) && !has_groups;
  std::vector<ReportTable> tables;
  for (const perfdata::Event& event : events) {
    const bool follows = forced ? event.index > 0 : group.value_or(true) && event.group_leader != event.index;
    if (!follows) tables.emplace_back();
    if (!follows || !event.is_dummy()) tables.back().events.push_back(&event);
  }
  for (ReportTable& table : tables) {
    std::vector<std::string> names;
    names.reserve(table.events.size());
    for (const perfdata::Event* event : table.events) names.push_back(event->name);
    const std::string& group_name = table.events[0]->group_name;
    table.title = join(names, ", ");
    if (names.size() > 1 && !forced)
      table.title = (group_name.empty() ? "anon group" : group_name) + " { " + table.title + " }";
    table.totals.resize(names.size());
  }
  return tables;
}

class ReportAssembler {
 public:
  ReportAssembler(Report& report, session::Session& session, const Collectors& collectors, const ReportOptions& options)
      : report_(report),
        layout_(report.layout),
        options_(options),
        jobs_(session.jobs()),
        collectors_(collectors),
        index_(report, session.filter(), jobs_),
        columns_(session.header().events.size()) {
    for (uint32_t table = 0; table < report.tables.size(); ++table) {
      const auto& events = report.tables[table].events;
      for (uint32_t member = 0; member < events.size(); ++member) columns_[events[member]->index] = {table, member};
      members_ = std::max(members_, events.size());
    }
    for (uint32_t site = 0; site < report.sites->size(); ++site) {
      const symbols::Object* object = (*report.sites)[site].frame->object();
      site_levels_.push_back(object != nullptr ? level_of(object, {}) : '\0');
    }
  }

  void assemble() {
    index_contexts();
    count_rows();
    add_totals();

    if (layout_.graph_mode == GraphMode::None) return fill_tables();
    build_graphs_beside_tables();
    for (ReportTable& table : report_.tables) attach_graphs(table.rows);
  }

 private:
  struct EventColumn {
    uint32_t table = RowIndex::kHidden;
    uint32_t member = 0;
  };
  struct ContextPlace {
    uint32_t context = RowIndex::kHidden;
    uint32_t member = 0;
  };
  // The last `length` sites of one of `whole_chains_`.
  struct GraphEntry {
    uint32_t chain;
    uint32_t length;
  };
  struct PendingGraph {
    uint32_t row;
    std::vector<GraphEntry> entries;
    CallGraph built;
  };
  static constexpr uint32_t kNoGraph = UINT32_MAX;
  struct RowState {
    const SampleClass* last_counted = nullptr;
    uint64_t first_seen = UINT64_MAX;
    uint32_t site = 0;
    uint32_t depth = 0;
    uint32_t chains = 0;
    uint32_t graph = kNoGraph;  // its place in `graphs_`
    char level = '.';
  };

  void index_contexts() {
    for (const auto& collector : collectors_) {
      std::vector<ContextPlace>& places = contexts_.emplace_back();
      for (const std::vector<uint64_t>& words : collector->contexts()) {
        const EventColumn column = columns_[words[0]];
        places.push_back(column.table == RowIndex::kHidden
                             ? ContextPlace{}
                             : ContextPlace{index_.add_context(column.table, words), column.member});
      }
    }
  }

  // Calls `visit(row, member, sample, site, level, chain, is_own)` once for each row that a class of samples counts
  // for. The sampled instruction's row gets the whole chain, and each other row the chain from its first frame on.
  template <class Visit>
  void for_each_contribution(Visit visit) {
    for (size_t worker = 0; worker < collectors_.size(); ++worker) {
      for (const SampleClass& sample : collectors_[worker]->classes()) {
        const ContextPlace place = contexts_[worker][sample.context];
        if (place.context == RowIndex::kHidden) continue;
        // As in perf, an address that nothing is mapped at keeps the level of the frame before it.
        char level = level_of(nullptr, sample.mode);
        const auto count = [&](uint32_t site, std::span<const uint32_t> chain, bool is_own) {
          if (site_levels_[site] != 0) level = site_levels_[site];
          const uint32_t row = index_.row_of(place.context, site);
          if (row == RowIndex::kHidden) return;
          if (row == states_.size()) add_row();
          if (std::exchange(states_[row].last_counted, &sample) != &sample)
            visit(row, place.member, sample, site, level, chain, is_own);
        };
        const std::span<const uint32_t> chain = collectors_[worker]->chain_of(sample);
        count(sample.site, chain, true);
        for (size_t at = 0; layout_.children && at < chain.size(); ++at) count(chain[at], chain.subspan(at), false);
      }
    }
  }

  void add_row() {
    states_.emplace_back();
    counts_.resize(counts_.size() + members_);
  }

  void count_rows() {
    states_.reserve(report_.sites->size() * 3 / 2);
    counts_.reserve(states_.capacity() * members_);
    for_each_contribution([&](uint32_t row, uint32_t member, const SampleClass& sample, uint32_t site, char level,
                              std::span<const uint32_t> chain, bool is_own) {
      RowCounts& counts = counts_[row * members_ + member];
      counts.children_period += sample.weight.period;
      counts.children_samples += sample.weight.samples;
      if (is_own) {
        counts.period += sample.weight.period;
        counts.samples += sample.weight.samples;
      }
      RowState& state = states_[row];
      ++state.chains;
      state.depth = std::max<uint32_t>(state.depth, chain.size());
      if (sample.first_seen < state.first_seen)
        std::tie(state.first_seen, state.site, state.level) = std::tie(sample.first_seen, site, level);
    });
  }

  void add_totals() {
    const auto add = [](RowCounts& total, uint64_t period, uint64_t samples) {
      total.children_period = total.period += period;
      total.children_samples = total.samples += samples;
    };
    for (uint32_t row = 0; options_.relative_percentages && row < index_.size(); ++row) {
      std::vector<RowCounts>& totals = report_.tables[index_.table_of(row)].totals;
      for (size_t member = 0; member < totals.size(); ++member) {
        add(totals[member], counts_[row * members_ + member].period, counts_[row * members_ + member].samples);
      }
    }
    for (size_t event = 0; !options_.relative_percentages && event < columns_.size(); ++event) {
      if (columns_[event].table == RowIndex::kHidden) continue;
      for (const auto& collector : collectors_) {
        add(report_.tables[columns_[event].table].totals[columns_[event].member], collector->totals()[event].period,
            collector->totals()[event].samples);
      }
    }
  }

  uint64_t event_period_of(uint32_t row) const { return report_.tables[index_.table_of(row)].totals[0].period; }

  bool shows_graph(uint32_t row) const {
    const uint64_t period = counts_[row * members_].children_period;
    const auto least =
        static_cast<uint64_t>(static_cast<double>(event_period_of(row)) * (layout_.graph_threshold / 100));
    return percent_of(period, event_period_of(row)) >= options_.percent_limit &&
           (layout_.graph_mode == GraphMode::Fractal || period >= least);
  }

  // Sites can be finer than functions, when the report sorts by line.
  std::vector<uint32_t> graph_labels() const {
    std::vector<uint32_t> labels(report_.sites->size());
    std::iota(labels.begin(), labels.end(), 0);
    if (report_.sites->detail() != SiteTable::Detail::Line) return labels;
    absl::flat_hash_map<std::tuple<const void*, const void*, Address>, uint32_t> first;
    for (uint32_t id = 0; id < labels.size(); ++id) {
      const Site& site = (*report_.sites)[id];
      labels[id] = first.try_emplace({site.frame->object(), site.frame->symbol(), site.address}, id).first->second;
    }
    return labels;
  }

  // Most rows are too small for a graph, so their chains are gathered in a second pass, once that is known.
  void gather_chains() {
    size_t classes = 0;
    for (const auto& collector : collectors_) classes += collector->classes().size();
    whole_chains_.reserve(classes);
    for (uint32_t row = 0; row < index_.size(); ++row) {
      states_[row].last_counted = nullptr;
      if (shows_graph(row)) graphs_.emplace_back(PendingGraph{row}).entries.reserve(states_[row].chains);
    }
    std::ranges::sort(graphs_, std::greater(), [](const PendingGraph& graph) { return graph.entries.capacity(); });
    for (uint32_t place = 0; place < graphs_.size(); ++place) states_[graphs_[place].row].graph = place;
    const SampleClass* last_sample = nullptr;
    for_each_contribution([&](uint32_t row, uint32_t member, const SampleClass& sample, uint32_t, char,
                              std::span<const uint32_t> chain, bool) {
      if (states_[row].graph == kNoGraph || member != 0 || chain.empty()) return;
      const uint32_t* end = chain.data() + chain.size();
      if (std::exchange(last_sample, &sample) != &sample) whole_chains_.push_back({chain.data(), end, sample.weight});
      graphs_[states_[row].graph].entries.push_back(
          {static_cast<uint32_t>(whole_chains_.size() - 1), static_cast<uint32_t>(chain.size())});
    });
  }

  void build_graphs(std::span<const uint32_t> labels, std::atomic<size_t>& next) {
    CallGraphBuilder builder(layout_, *report_.sites, labels);
    std::vector<ChainRest> chains;
    for (size_t place = next++; place < graphs_.size(); place = next++) {
      PendingGraph& graph = graphs_[place];
      chains.clear();
      chains.reserve(graph.entries.size());
      for (const GraphEntry entry : std::exchange(graph.entries, {})) {
        const ChainRest& whole = whole_chains_[entry.chain];
        chains.push_back({whole.end - entry.length, whole.end, whole.weight});
      }
      graph.built = builder.build(chains, event_period_of(graph.row));
    }
  }

  void build_graphs_beside_tables() {
    // A builder needs room for all chains of the largest row, and a few rows have most of them.
    constexpr unsigned kMostBuilders = 4;
    const std::vector<uint32_t> labels = graph_labels();
    std::once_flag gathered;
    std::atomic<bool> tables_taken = false;
    std::atomic<size_t> next = 0;
    run_on_threads(std::min(jobs_, kMostBuilders), [&](unsigned thread) {
      if (thread != 0 && !tables_taken.exchange(true)) fill_tables();
      std::call_once(gathered, [this] { gather_chains(); });
      build_graphs(labels, next);
    });
    if (!tables_taken) fill_tables();
  }

  void fill_tables() {
    std::vector<std::vector<uint32_t>> depths(report_.tables.size());
    std::vector<size_t> sizes(report_.tables.size());
    for (uint32_t row = 0; row < index_.size(); ++row) ++sizes[index_.table_of(row)];
    for (size_t table = 0; table < sizes.size(); ++table) {
      report_.tables[table].rows.reserve(sizes[table]);
      report_.tables[table].cell_widths.resize(layout_.keys.size());
    }
    for (uint32_t row = 0; row < index_.size(); ++row) {
      ReportTable& table = report_.tables[index_.table_of(row)];
      const auto counts = counts_.begin() + row * members_;
      const ReportRow& added = table.rows.emplace_back(ReportRow{.cells = index_.cells_of(row),
                                                                 .counts = {counts, counts + table.events.size()},
                                                                 .level = states_[row].level,
                                                                 .site = &(*report_.sites)[states_[row].site],
                                                                 .number = row});
      depths[index_.table_of(row)].push_back(states_[row].depth);
      for (size_t key = 0; key < added.cells.size(); ++key) {
        table.cell_widths[key] = std::max(table.cell_widths[key], added.cells[key]->width());
      }
    }
    for (size_t table = 0; table < depths.size(); ++table) {
      arrange_rows(report_.tables[table], depths[table], layout_, options_.percent_limit);
    }
  }

  void attach_graphs(std::vector<ReportRow>& rows) {
    for (ReportRow& row : rows) {
      attach_graphs(row.below);
      const uint32_t graph = row.below.empty() ? states_[row.number].graph : kNoGraph;
      if (graph != kNoGraph) row.graph = std::move(graphs_[graph].built);
    }
  }

  Report& report_;
  const ReportLayout& layout_;
  const ReportOptions& options_;
  unsigned jobs_;
  const Collectors& collectors_;
  RowIndex index_;
  std::vector<EventColumn> columns_;                 // by event
  size_t members_ = 1;                               // the most events of any table
  std::vector<char> site_levels_;                    // 0 where nothing is mapped
  std::vector<std::vector<ContextPlace>> contexts_;  // by worker
  std::vector<RowState> states_;
  std::vector<RowCounts> counts_;  // `members_` for each row
  std::vector<ChainRest> whole_chains_;
  std::vector<PendingGraph> graphs_;
};

}  // namespace

Report build_report(session::Session& session, const ReportOptions& options, session::Plan plan) {
  Report report{make_report_layout(session, options), make_empty_tables(session.header().events, options.group)};
  const SiteTable::Detail detail =
      std::max(report.layout.site_detail(),
               session.options().filter.symbols.empty() ? SiteTable::Detail::Object : SiteTable::Detail::Function);
  report.sites = std::make_unique<SiteTable>(session.frames(), detail);
  if (detail != SiteTable::Detail::Object || report.layout.branches) session.preload_symbols();

  const Collectors collectors = session.run(
      std::move(plan), [&] { return std::make_unique<ReportCollector>(session, report.layout, *report.sites); });
  parallel_for(collectors.size(), session.jobs(), [&](size_t index) { collectors[index]->finish(); });
  report.sites->publish();
  ReportAssembler(report, session, collectors, options).assemble();
  std::erase_if(report.tables, [](const ReportTable& table) {
    return std::ranges::all_of(table.totals, [](const RowCounts& total) { return total.samples == 0; });
  });
  report.lost_samples = session.tally().lost_samples;
  return report;
}

}  // namespace perfly::profile
