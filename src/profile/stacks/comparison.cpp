#include "profile/stacks/comparison.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

namespace perfly::profile {
namespace {

// The chance that noise alone marks anything in one column of a table.
constexpr double kFalseAlarmRate = 0.001;

// Samples arrive at random, so the variance of a sum of weights is the sum of their squares.
struct Estimate {
  Amount amount;
  double variance = 0;

  void add(const StackTotal& total) {
    amount += total.amount;
    variance += total.squared_weights;
  }
  double weight() const { return static_cast<double>(amount.weight); }
};
using EstimatePair = std::array<Estimate, 2>;

class ComparisonTable {
 public:
  explicit ComparisonTable(const ComparisonOptions& options) : options_(options) {}

  void add(const EventStacks& recording, size_t side) {
    const StackProfile& profile = *recording.profile;
    absl::flat_hash_map<std::pair<const std::string*, const Function*>, uint32_t> known;
    for (const StackTotal& total : recording.totals()) {
      sums[side].add(total);
      const std::string* comm = profile.threads[total.thread].comm;
      for (uint32_t stack = total.stack; stack != PrefixTree::kRoot; stack = profile.stacks[stack].parent) {
        const Function& function = profile.function_at(stack);
        if (function.inlined && !options_.children) continue;
        const auto [entry, is_new] = known.try_emplace({comm, &function});
        if (is_new) entry->second = row_of(*comm, function);
        Row& row = rows[entry->second];
        // Recursion puts a function in a stack many times.
        if (std::exchange(row.last_added, &total) != &total) row.sides[side].add(total);
        if (!options_.children) break;
      }
    }
  }

  struct Row {
    std::vector<std::string> key;
    EstimatePair sides;
    const StackTotal* last_added = nullptr;
  };
  std::vector<Row> rows;
  EstimatePair sums;

 private:
  uint32_t row_of(const std::string& comm, const Function& function) {
    std::vector<std::string> key;
    for (const DiffKey part : options_.keys) {
      if (part == DiffKey::Comm) key.push_back(comm);
      if (part == DiffKey::Object) key.push_back(function.object != nullptr ? function.object->name() : "[unknown]");
      if (part == DiffKey::Symbol) key.push_back(name_across_builds(function.name));
    }
    const auto [entry, is_new] = numbers_.try_emplace(key, rows.size());
    if (is_new) rows.push_back({std::move(key)});
    return entry->second;
  }

  const ComparisonOptions& options_;
  absl::flat_hash_map<std::vector<std::string>, uint32_t> numbers_;
};

bool exceeds_noise(double difference, double variance, size_t tests) {
  if (variance <= 0) return false;
  const double chance = std::erfc(std::abs(difference) / std::sqrt(2 * variance));
  return chance < kFalseAlarmRate / static_cast<double>(tests);
}

// The variance that the difference of the two shares would have if they were in truth equal.
double variance_of_shares(const EstimatePair& row, const EstimatePair& sums) {
  if (sums[0].weight() == 0 || sums[1].weight() == 0) return 0;
  const double share = (row[0].weight() + row[1].weight()) / (sums[0].weight() + sums[1].weight());
  double pooled = 0, observed = 0;
  for (size_t side = 0; side < 2; ++side) {
    const double scale = sums[side].weight() * sums[side].weight();
    pooled += share * (1 - share) * sums[side].variance / scale;
    // A row whose samples are heavier than the rest is noisier than its share suggests.
    const double rest = sums[side].variance - row[side].variance;
    observed += ((1 - share) * (1 - share) * row[side].variance + share * share * rest) / scale;
  }
  return std::max(pooled, observed);
}

Change change_of(const EstimatePair& row, const EstimatePair& sums, size_t tests) {
  const auto share = [&](size_t side) {
    return sums[side].weight() > 0 ? row[side].weight() / sums[side].weight() : 0;
  };
  Change change{{}, row[0].amount, row[1].amount, share(0), share(1)};
  change.weight_changed = exceeds_noise(change.difference(), row[0].variance + row[1].variance, tests);
  change.share_changed = exceeds_noise(share(1) - share(0), variance_of_shares(row, sums), tests);
  return change;
}

}  // namespace

std::string name_across_builds(std::string_view name) {
  name = name.substr(0, name.find(" [clone ."));
  for (const std::string_view suffix :
       {".constprop.", ".isra.", ".part.", ".cold.", ".lto_priv.", ".llvm.", ".__uniq.", ".specialized."}) {
    const size_t at = name.find(suffix);
    if (at == std::string_view::npos || at == 0) continue;
    const std::string_view rest = name.substr(at + suffix.size());
    if (!rest.empty() && rest.front() >= '0' && rest.front() <= '9') name = name.substr(0, at);
  }
  if (name.ends_with(".cold")) name.remove_suffix(5);
  return std::string(name);
}

Comparison compare(const EventStacks& before, const EventStacks& after, const ComparisonOptions& options) {
  ComparisonTable table(options);
  table.add(before, 0);
  table.add(after, 1);

  const size_t tests = table.rows.size() + 1;
  Comparison comparison{change_of(table.sums, table.sums, tests)};
  for (ComparisonTable::Row& row : table.rows) {
    comparison.rows.emplace_back(change_of(row.sides, table.sums, tests)).key = std::move(row.key);
  }
  std::ranges::sort(comparison.rows, [](const Change& a, const Change& b) {
    const double first = std::abs(a.difference()), second = std::abs(b.difference());
    return std::tie(second, b.after.weight, a.key) < std::tie(first, a.after.weight, b.key);
  });
  return comparison;
}

}  // namespace perfly::profile
