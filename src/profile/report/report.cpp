#include "profile/report/report.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <ranges>

#include "base/error.h"
#include "base/parallel.h"
#include "profile/counting/counter.h"
#include "profile/counting_sort.h"
#include "profile/report/row_order.h"

namespace perfly::profile {
namespace {

// Each row has a graph of all that lies below it, so the work grows with the square of the stacks' depth. This is
// how much of it a report may do. What lies very deep in a graph has a budget of its own, which does not grow with the
// recording.
class GraphBudget {
 public:
  static constexpr size_t kDeepLevel = 512;

  explicit GraphBudget(const Profile& profile) {
    constexpr int64_t kStepsForEachFrame = 256;
    for (const ProfilePart& part : profile.parts)
      steps_left_ += kStepsForEachFrame * (std::ssize(part.calls.nodes) + std::ssize(part.calls.stacks));
  }

  void spend(size_t steps, size_t deep_nodes) {
    const int64_t steps_left = steps_left_ -= static_cast<int64_t>(steps);
    const int64_t deep_nodes_left = deep_nodes_left_ -= static_cast<int64_t>(deep_nodes);
    if (steps_left >= 0 && deep_nodes_left >= 0) return;
    throw Error(ErrorKind::Usage,
                "the stacks are too deep for a call graph under each caller; lower --max-stack, raise the threshold of "
                "-g, or use --no-children");
  }

 private:
  std::atomic<int64_t> steps_left_ = 1 << 20;
  std::atomic<int64_t> deep_nodes_left_ = 1 << 19;
};

class ReportGraphs {
 public:
  ReportGraphs(Report& report, double percent_limit)
      : report_(report),
        layout_(report.layout),
        percent_limit_(percent_limit),
        functions_(graph_nodes_of_sites(report.profile->sites, layout_.graph_key)),
        budget_(*report.profile) {}

  // Any number of threads may call it.
  void build() {
    std::call_once(found_, [this] { find_stacks(); });
    std::optional<CallGraphBuilder> builder;
    for (size_t turn = next_++; turn < order_.size(); turn = next_++) {
      if (!builder) builder.emplace(*report_.profile, functions_);
      const uint32_t at = order_[turn];
      report_.graphs[at] = build_graph(*builder, *rows_[at], std::exchange(stacks_[at], {}));
      rows_[at]->graph = &report_.graphs[at];
    }
  }

 private:
  uint64_t event_period_of(const Row& row) const {
    return report_.tables[report_.builder->table_of(row)].totals[0].period;
  }

  // Most rows are too small for a graph.
  void find_stacks() {
    for (Row& row : report_.rows | std::views::join) {
      const uint64_t period = row.counts[0].total.period, whole = event_period_of(row);
      if ((layout_.graph_mode == GraphMode::Fractal || period >= layout_.least_graph_period(whole)) &&
          percent_of(period, whole) >= percent_limit_)
        rows_.push_back(&row);
    }
    stacks_ = report_.builder->find_stacks(rows_, 0, {}, layout_.children);
    order_ = numbers_below(rows_.size());
    std::ranges::sort(order_, std::greater(),
                      [this](uint32_t at) { return stacks_[at].frames.size() + stacks_[at].own.size(); });
    report_.graphs.resize(rows_.size());
  }

  CallNode build_graph(CallGraphBuilder& builder, const Row& row, const RowStacks& stacks) {
    constexpr size_t kNodesBetweenPayments = 64;
    CallGraph graph = builder.as_in_perf(stacks, layout_.callers_first, layout_.branch_limit(event_period_of(row)));
    std::vector<std::pair<CallNode*, size_t>> pending{{&graph.root, 0}};  // with their levels
    for (size_t nodes = 1, deep_nodes = 0; !pending.empty(); ++nodes) {
      const auto [node, level] = pending.back();
      pending.pop_back();
      builder.branch_out(graph, *node);
      for (CallNode& branch : node->branches) pending.emplace_back(&branch, level + 1);
      deep_nodes += level > GraphBudget::kDeepLevel ? 1 : 0;
      if (layout_.children && (nodes % kNodesBetweenPayments == 0 || pending.empty()))
        budget_.spend(builder.take_steps(), std::exchange(deep_nodes, 0));
    }
    return std::move(graph.root);
  }

  Report& report_;
  const ReportLayout& layout_;
  double percent_limit_;
  std::vector<uint32_t> functions_;
  GraphBudget budget_;
  std::once_flag found_;
  std::vector<Row*> rows_;  // those with a graph
  std::vector<RowStacks> stacks_;
  std::vector<uint32_t> order_;  // the largest first, so that the threads end together
  std::atomic<size_t> next_ = 0;
};

void make_totals_relative(RowTable& table) {
  table.totals.assign(table.totals.size(), {});
  std::ranges::fill(table.derived_totals, 0);
  for (const Row* row : table.rows) {
    for (size_t member = 0; member < table.totals.size(); ++member) table.totals[member] += row->counts[member].own;
    for (size_t at = 0; at < row->derived().size(); ++at) table.derived_totals[at] += row->derived()[at].own;
  }
}

// One thread sorts the rows while the others start on the graphs.
void arrange_and_draw(Report& report, double percent_limit) {
  constexpr unsigned kMostGraphBuilders = 8;  // each has a table of all sites
  const auto arrange = [&] {
    for (RowTable& table : report.tables)
      arrange_rows(table, report.layout, percent_limit, report.upper_rows, report.profile->query->jobs());
  };
  if (report.layout.graph_mode == GraphMode::None) return arrange();
  ReportGraphs graphs(report, percent_limit);
  std::atomic<bool> is_arranged = false;
  run_on_threads(std::min(report.profile->query->jobs(), kMostGraphBuilders), [&](unsigned /*thread*/) {
    if (!is_arranged.exchange(true)) arrange();
    graphs.build();
  });
}

}  // namespace

std::vector<uint32_t> graph_nodes_of_sites(const SiteTable& sites, GraphKey key) {
  if (key == GraphKey::Function) return first_sites_of_functions(sites);
  std::vector<uint32_t> firsts = numbers_below(sites.size());
  absl::flat_hash_map<std::tuple<const void*, std::string_view, uint32_t>, uint32_t> lines;
  for (uint32_t id = 0; key == GraphKey::Line && id < firsts.size(); ++id) {
    const Site& site = sites[id];
    if (site.symbol != nullptr) firsts[id] = lines.try_emplace({site.symbol, site.file, site.line}, id).first->second;
  }
  return firsts;
}

static Report make_report(ReportLayout layout, std::shared_ptr<Profile> profile, const ReportOptions& options,
                          bool uses_profile_up) {
  Report report{std::move(layout), std::move(profile)};
  RowOptions row_options = report.layout.row_options();
  row_options.uses_profile_up = uses_profile_up;
  report.builder = std::make_unique<RowBuilder>(*report.profile, row_options);
  Rows rows = report.builder->build();
  report.tables = std::move(rows.tables);
  report.rows = std::move(rows.portions);

  if (options.relative_percentages) std::ranges::for_each(report.tables, make_totals_relative);
  arrange_and_draw(report, options.percent_limit);
  const samples::Query& query = *report.profile->query;
  std::erase_if(report.tables, [&](const RowTable& table) {
    const bool is_chosen = std::ranges::binary_search(query.filter().events(), table.events[0]->index);
    return (options.skips_empty || !is_chosen) && std::ranges::none_of(table.totals, &SampleWeight::samples);
  });
  report.lost = query.tally().lost();
  return report;
}

Report build_report(samples::Query& query, const ReportOptions& options) {
  ReportLayout layout = make_report_layout(query, options);
  ProfileOptions counted = profile_options_for(layout, options);
  if (!query.filter().options().symbols.empty()) counted.detail = std::max(counted.detail, Detail::Address);
  return make_report(std::move(layout), std::make_shared<Profile>(count_profile(query, std::move(counted))), options,
                     true);
}

Report make_report(ReportLayout layout, std::shared_ptr<Profile> profile, const ReportOptions& options) {
  return make_report(std::move(layout), std::move(profile), options, false);
}

}  // namespace perfly::profile
