// Two runs of one program differ in three ways, and a change must stand out from all of them:
//
//   sampling      samples arrive at random
//   the machine   a busy one slows everything at once
//   its moods     it slows some code more than other code, and one moment more than another
//
// The machine's part is the larger by far, and cancels when a row is measured against the rest of its own run. So each
// row is tested as it is, and against the rest. Several runs show how large the noise is, and which rows and runs are
// steady enough for further tests. One run a side shows only part of the noise, in how its slices and its other rows
// differ, and the constants below stand for the remainder.
#include "profile/comparison/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "profile/comparison/chance.h"

namespace perfly::profile {
namespace {

// The chance that sampling alone marks anything in one column of a table; and that the machine does, in one test.
constexpr double kSamplingAlarmRate = 0.001;
constexpr double kMachineAlarmRate = 0.01;

// Standard errors, as parts of a weight. `./dev bench gate` measures what comes of them.
struct AssumedNoise {
  double machine;     // between two runs
  double least_mood;  // of a row against the rest
  double most_mood;
  // As a part of the whole run: the interrupts and switches that neighbours cause fall into a few small rows.
  double foreign_work;
};
constexpr AssumedNoise kOnACalmMachine{0.25, 0.02, 0.2, 0.002};
// Where the recording has signs of them. They can make code that waits for memory several times slower.
constexpr AssumedNoise kBesideNeighbours{0.55, 0.04, 0.55, 0.004};
constexpr double kLeastRunNoise = 0.01;  // a few runs can agree by luck
// A mood lasts for several slices, so a run shows only about this many independent ones.
constexpr double kMoodsInARun = 2;

constexpr double kLeastRest = 0.1;           // a smaller share of a run is no measure of the machine
constexpr double kLeastAdvisedShare = 0.05;  // smaller rows get no advice on more runs
constexpr size_t kTypicalRows = 32;

double square(double value) { return value * value; }
double joint_error(double first, double second, double third = 0) {
  return std::sqrt(square(first) + square(second) + square(third));
}

// A row's weight in each run of one side.
struct SideWeights {
  std::vector<const RunWeight*> runs;

  double count() const { return static_cast<double>(runs.size()); }
  SampleSum sum() const {
    SampleSum all;
    for (const RunWeight* run : runs) all += run->sum;
    return all;
  }
  double mean() const { return static_cast<double>(sum().weight.period) / count(); }
  double sampling_variance() const { return sum().variance / square(count()); }  // of the mean
  SampleWeight mean_weight() const {
    const SampleWeight all = sum().weight;
    return {(all.period + runs.size() / 2) / runs.size(), (all.samples + runs.size() / 2) / runs.size()};
  }
};
using BothSides = std::array<SideWeights, 2>;

double ratio_of(const BothSides& row) { return row[1].mean() / row[0].mean(); }

// The variance that the difference of the two shares would have from sampling, if they were in truth equal.
double variance_of_shares(const BothSides& row, const BothSides& sums) {
  const double share = (row[0].mean() + row[1].mean()) / (sums[0].mean() + sums[1].mean());
  double pooled = 0, observed = 0;
  for (size_t side = 0; side < 2; ++side) {
    const double scale = square(sums[side].mean()), own = row[side].sampling_variance();
    pooled += share * (1 - share) * sums[side].sampling_variance() / scale;
    // A row whose samples are heavier than the rest is noisier than its share suggests.
    observed += (square(1 - share) * own + square(share) * (sums[side].sampling_variance() - own)) / scale;
  }
  return std::max(pooled, observed);
}

// A change and its standard error, in one unit.
struct Effect {
  double size = 0, error = INFINITY;
  size_t freedom = 0;  // 0 if the error is not estimated from runs

  double chance() const { return freedom == 0 ? normal_chance(size / error) : student_chance(size / error, freedom); }
};

// How the rows other than one changed: the median of their ratios by weight, and how far they lie from it.
struct Typical {
  double ratio = 1, spread = 0;
};

// What holds for the runs of both sides, as in RunWeights.
struct RunConditions {
  bool depends_on_machine, has_slices = true, may_have_shared_cpus = false;
};

bool runs_throughout(const BothSides& row) {
  const auto is_in_most_slices = [](const RunWeight* run) { return std::ranges::count(run->slices, 0.0) <= 2; };
  return std::ranges::all_of(row[0].runs, is_in_most_slices) && std::ranges::all_of(row[1].runs, is_in_most_slices);
}

class Judge {
 public:
  Judge(const BothSides& sums, std::vector<const BothSides*> rows, RunConditions conditions)
      : sums_(sums),
        freedom_(sums[0].runs.size() + sums[1].runs.size() - 2),
        tests_(static_cast<double>(rows.size() + 1)),
        depends_on_machine_(conditions.depends_on_machine),
        has_slices_(conditions.has_slices),
        noise_(conditions.may_have_shared_cpus ? kBesideNeighbours : kOnACalmMachine) {
    for (const BothSides* row : rows) all_shares_ += share_of(*row);
    std::erase_if(rows, [](const BothSides* row) { return (*row)[0].mean() == 0 || (*row)[1].mean() == 0; });
    std::ranges::stable_sort(rows, std::greater(), [&](const BothSides* row) { return share_of(*row); });
    rows.resize(std::min(rows.size(), kTypicalRows));
    std::ranges::stable_sort(rows, {}, [](const BothSides* row) { return ratio_of(*row); });
    largest_ = std::move(rows);
  }

  Typical typical_without(const BothSides* left_out) const {
    std::vector<const BothSides*> others = largest_;
    std::erase(others, left_out);
    double all = 0, below = 0;
    for (const BothSides* row : others) all += share_of(*row);
    Typical typical;
    for (const BothSides* row : others) {
      if (below < all / 2) typical.ratio = ratio_of(*row);
      below += share_of(*row);
    }
    for (const BothSides* row : others) {
      const double distance = std::abs(std::log(ratio_of(*row) / typical.ratio)) - sampling_error(*row);
      typical.spread += share_of(*row) / all * std::clamp(distance, 0.0, kOnACalmMachine.most_mood);
    }
    return typical;
  }

  Change judge(const BothSides& row) const {
    const double before = row[0].mean(), after = row[1].mean();
    Change change{{}, row[0].mean_weight(), row[1].mean_weight()};
    if (sums_[0].mean() == 0 || sums_[1].mean() == 0) return change;
    change.share_before = before / sums_[0].mean();
    change.share_after = after / sums_[1].mean();
    change.own_growth = after / before - 1;
    const auto exceeds_sampling = [&](double difference, double variance) {
      return variance > 0 && normal_chance(difference / std::sqrt(variance)) < kSamplingAlarmRate / tests_;
    };
    change.weight_changed = exceeds_sampling(after - before, row[0].sampling_variance() + row[1].sampling_variance());
    change.share_changed = exceeds_sampling(change.share_after - change.share_before, variance_of_shares(row, sums_));
    const bool is_large = share_of(row) >= kLeastAdvisedShare;
    if (!change.weight_changed && !change.share_changed && !is_large) return change;

    const bool has_rest = std::max(change.share_before, change.share_after) <= 1 - kLeastRest;
    const double rest_ratio = has_rest ? (sums_[1].mean() - after) / (sums_[0].mean() - before) : 1;
    const Typical typical = typical_without(&row);
    const double machine = has_rest ? machine_ratio(rest_ratio, typical.ratio, after > before) : 1;
    const double moods = share_of(row) <= 1 - kLeastRest ? mood_noise(row) : 0;
    const Effect plain = as_it_is(row, moods);
    const Effect relative = has_rest ? against_the_rest(row, machine, typical, moods) : Effect();
    const double rate = alarm_rate(row);
    double steady_growth = growth_against_steady_rows(row, rate);
    if (steady_growth == 0) steady_growth = growth_of_quickest_runs(row);
    const bool is_plain = plain.chance() < rate;
    const bool is_relative = relative.size * plain.size > 0 && relative.chance() < rate;
    change.weight_changed &= is_plain || is_relative || steady_growth != 0;
    change.share_changed &= has_rest ? against_the_rest(row, rest_ratio, typical, moods).chance() < rate : is_plain;
    if (!is_plain)
      change.own_growth =
          std::min(change.own_growth, steady_growth != 0 ? steady_growth : after / (before * machine) - 1);
    if (!change.weight_changed && is_large) change.runs_needed = runs_needed(row, has_rest ? relative : plain);
    return change;
  }

 private:
  double share_of(const BothSides& row) const {
    return (row[0].mean() + row[1].mean()) / (sums_[0].mean() + sums_[1].mean());
  }

  // Half of the false alarms are allowed to the rows by their weight, since the large ones matter.
  double alarm_rate(const BothSides& row) const {
    return kMachineAlarmRate * (std::min(share_of(row) / all_shares_, 1.0) + 1 / tests_) / 2;
  }

  static double sampling_error(const BothSides& row) {
    return std::sqrt(row[0].sampling_variance() + row[1].sampling_variance()) /
           std::midpoint(row[0].mean(), row[1].mean());
  }

  // Like a logarithm of the ratio, but finite for a row that is new or gone.
  static double growth_between(double before, double after) { return (after - before) / std::midpoint(before, after); }

  // By how much the machine is taken to have changed every weight: whichever estimate leaves the row the least change.
  double machine_ratio(double rest, double typical, bool grew) const {
    if (!depends_on_machine_) return 1;
    const double ratio = grew ? std::max(rest, typical) : std::min(rest, typical);
    // Or a row that stayed as it was would seem to grow when the others became faster. Runs tell whether they did.
    const bool is_against_the_row = grew ? ratio < 1 : ratio > 1;
    return is_against_the_row && (freedom_ == 0 || as_it_is(sums_, 0).chance() < 0.05) ? 1 : ratio;
  }

  // The standard error that the spread between the runs gives, as a part of the weight.
  template <class Scale>
  double error_between_runs(const BothSides& row, double before_factor, Scale scale) const {
    const double middle = std::midpoint(row[0].mean() * before_factor, row[1].mean());
    double squares = 0;
    for (size_t side = 0; side < 2; ++side) {
      std::vector<double> weights;
      weights.reserve(row[side].runs.size());
      for (size_t run = 0; run < row[side].runs.size(); ++run)
        weights.push_back(row[side].runs[run]->period() * scale(side, run) * (side == 0 ? before_factor : 1));
      const double mean = std::reduce(weights.begin(), weights.end()) / row[side].count();
      for (const double weight : weights) squares += square((weight - mean) / middle);
    }
    return std::sqrt(squares / static_cast<double>(freedom_) * (1 / row[0].count() + 1 / row[1].count()));
  }

  // The runs' own error or the assumed one, whichever decides more. So a second run never hides what one run shows,
  // unless the two disagree.
  Effect surest(const BothSides& row, double size, double assumed, double between_runs) const {
    const double least = std::max(sampling_error(row), depends_on_machine_ ? kLeastRunNoise : 0);
    const double foreign = depends_on_machine_ ? noise_.foreign_work / share_of(row) : 0;
    const Effect by_assumption{size, std::max(least, joint_error(assumed, 2 * between_runs, foreign))};
    const Effect by_runs{size, std::max(least, between_runs), freedom_};
    return freedom_ != 0 && by_runs.chance() < by_assumption.chance() ? by_runs : by_assumption;
  }

  double plain_error_between_runs(const BothSides& row) const {
    return freedom_ == 0 ? 0 : error_between_runs(row, 1, [](size_t, size_t) { return 1.0; });
  }

  Effect as_it_is(const BothSides& row, double moods) const {
    const double between = plain_error_between_runs(row);
    const double assumed = std::clamp(runs_throughout(row) ? moods : 0, noise_.machine, kBesideNeighbours.machine);
    return surest(row, growth_between(row[0].mean(), row[1].mean()), depends_on_machine_ ? assumed : 0, between);
  }

  Effect against_the_rest(const BothSides& row, double machine, const Typical& typical, double moods) const {
    const auto to_mean_rest = [&](size_t side, size_t run) {
      const double rest = sums_[side].runs[run]->period() - row[side].runs[run]->period();
      return rest > 0 ? (sums_[side].mean() - row[side].mean()) / rest : 1;
    };
    const double between = freedom_ == 0 ? 0 : error_between_runs(row, machine, to_mean_rest);
    // A machine that changed everything has changed some code more than other code.
    const double unseen = joint_error(noise_.least_mood, typical.spread, std::log(typical.ratio) / 2);
    // Slices that disagree are a sign of neighbours too, even of those that a virtual machine cannot see.
    const double most = (runs_throughout(row) ? kBesideNeighbours : noise_).most_mood;
    const double assumed = std::min(joint_error(unseen, moods), most);
    return surest(row, growth_between(row[0].mean() * machine, row[1].mean()), depends_on_machine_ ? assumed : 0,
                  between);
  }

  // Code that waits for memory suffers from neighbours far more than other code does, which makes the rest of a run a
  // poor measure. Here each other row measures the machine as far as its own runs agree. 0 if within the noise.
  double growth_against_steady_rows(const BothSides& row, double rate) const {
    if (freedom_ == 0 || !depends_on_machine_ || row[0].mean() == 0) return 0;
    std::array slowness{std::vector<double>(row[0].runs.size()), std::vector<double>(row[1].runs.size())};
    double all_trust = 0, machine = 0;
    for (const BothSides* other : largest_) {
      if (other == &row || share_of(*other) < kLeastAdvisedShare) continue;
      const double trust =
          1 / square(std::max({plain_error_between_runs(*other), sampling_error(*other), kLeastRunNoise}));
      all_trust += trust;
      machine += trust * ratio_of(*other);
      for (size_t side = 0; side < 2; ++side) {
        for (size_t run = 0; run < slowness[side].size(); ++run)
          slowness[side][run] += trust * (*other)[side].runs[run]->period() / (*other)[side].mean();
      }
    }
    if (all_trust == 0) return 0;
    const double between = error_between_runs(row, machine / all_trust, [&](size_t side, size_t run) {
      return slowness[side][run] > 0 ? all_trust / slowness[side][run] : 1;
    });
    // The machine may explain a change, but never adds to one.
    const double before = row[0].mean(), after = row[1].mean();
    const double expected = std::clamp(before * machine / all_trust, std::min(before, after), std::max(before, after));
    const Effect effect{growth_between(expected, after), std::max({between, sampling_error(row), kLeastRunNoise}),
                        freedom_};
    return effect.chance() < rate ? after / expected - 1 : 0;
  }

  // Neighbours only ever slow a run, so the quick ones agree even where a slow one spoils the spread of all. Five runs
  // a side lie wholly apart by chance once in 252 times, so this is only for the few largest rows. 0 if they do not.
  double growth_of_quickest_runs(const BothSides& row) const {
    constexpr size_t kLeastRuns = 5;
    constexpr double kLeastShare = 0.2, kLeastSpreadsApart = 1.5;
    if (share_of(row) < kLeastShare || std::min(row[0].runs.size(), row[1].runs.size()) < kLeastRuns) return 0;
    std::array<std::vector<double>, 2> weights;
    double spread = 0;  // of the quicker half
    for (size_t side = 0; side < 2; ++side) {
      for (const RunWeight* run : row[side].runs) weights[side].push_back(run->period());
      std::ranges::sort(weights[side]);
      spread = std::max(spread, weights[side][weights[side].size() / 2] - weights[side].front());
    }
    const auto& [before, after] = weights;
    const bool lie_apart = before.back() < after.front() || after.back() < before.front();
    return lie_apart && std::abs(after.front() - before.front()) > kLeastSpreadsApart * spread
               ? after.front() / before.front() - 1
               : 0;
  }

  double mood_noise(const BothSides& row) const {
    const double slices = error_between_slices(row);
    const double beyond_sampling = std::max(square(slices) - square(sampling_error(row)), 0.0);
    return std::max(slices, std::sqrt(beyond_sampling * kRunSlices / kMoodsInARun));
  }

  // Code that runs throughout changes alike in every slice. Code that has a phase of its own changes only where the
  // phase ends, and then a slow moment of the machine looks the same: the error comes out large, as it should.
  double error_between_slices(const BothSides& row) const {
    if (!has_slices_) return noise_.most_mood;
    double squares = 0;
    for (size_t slice = 0; slice < kRunSlices; ++slice) {
      std::array<double, 2> excess{};
      for (size_t side = 0; side < 2; ++side) {
        const double share = row[side].mean() / sums_[side].mean();
        for (size_t run = 0; run < row[side].runs.size(); ++run)
          excess[side] += row[side].runs[run]->slices[slice] - share * sums_[side].runs[run]->slices[slice];
        excess[side] /= sums_[side].mean() * sums_[side].count();
      }
      squares += square(excess[1] - excess[0]);
    }
    const double share = share_of(row);
    return std::sqrt(squares * kRunSlices / (kRunSlices - 1)) / (share * (1 - share));
  }

  // With one standard error to spare, so that it would be marked five times in six.
  size_t runs_needed(const BothSides& row, const Effect& effect) const {
    const double now = 1 / row[0].count() + 1 / row[1].count();
    for (size_t runs = std::max(row[0].runs.size(), row[1].runs.size()) + 1; runs <= kMostAdvisedRuns; ++runs) {
      const double shrink = std::sqrt(2 / static_cast<double>(runs) / now);
      const auto errors = [&](double error) { return std::max(std::abs(effect.size) / (error * shrink) - 1, 0.0); };
      if (student_chance(errors(effect.error), 2 * runs - 2) < alarm_rate(row) &&
          normal_chance(errors(sampling_error(row))) < kSamplingAlarmRate / tests_)
        return runs;
    }
    return kMostAdvisedRuns + 1;
  }

  const BothSides& sums_;
  size_t freedom_;
  double tests_;
  bool depends_on_machine_;
  bool has_slices_;
  AssumedNoise noise_;
  double all_shares_ = 0;                  // more than 1 if rows have children
  std::vector<const BothSides*> largest_;  // by their ratios
};

}  // namespace

Comparison compare(std::span<const RunWeights> before, std::span<const RunWeights> after) {
  static constexpr RunWeight kAbsent;
  const BothSides absent{SideWeights{std::vector(before.size(), &kAbsent)},
                         SideWeights{std::vector(after.size(), &kAbsent)}};
  BothSides sums = absent;
  std::map<std::vector<std::string>, BothSides> rows;
  RunConditions conditions{before.front().depends_on_machine};
  for (size_t side = 0; side < 2; ++side) {
    size_t at = 0;
    for (const RunWeights& run : side == 0 ? before : after) {
      for (const auto& [key, weight] : run.rows) rows.try_emplace(key, absent).first->second[side].runs[at] = &weight;
      sums[side].runs[at++] = &run.total;
      conditions.has_slices &= run.has_slices;
      conditions.may_have_shared_cpus |= run.may_have_shared_cpus;
    }
  }

  std::vector<const BothSides*> all;
  all.reserve(rows.size());
  for (const auto& [key, row] : rows) all.push_back(&row);
  const Judge judge(sums, std::move(all), conditions);
  Comparison comparison{judge.judge(sums), {}, judge.typical_without(nullptr).ratio - 1, before.size(), after.size()};
  for (const auto& [key, row] : rows) comparison.rows.emplace_back(judge.judge(row)).key = key;
  std::ranges::stable_sort(comparison.rows, std::greater(), [](const Change& change) {
    return std::pair(std::abs(change.difference()), change.after.period);
  });
  return comparison;
}

}  // namespace perfly::profile
