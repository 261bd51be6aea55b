#include "profile/comparison/run_weights.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "profile/rows/row_builder.h"

namespace perfly::profile {
namespace {

SortKey slice_key(const perfdata::Header& header) {
  SortKey key{"slice", "Slice", SortKey::Source::SampleHead};
  const uint64_t first = header.first_sample_time, last = std::max(first, header.last_sample_time);
  key.word = [first, last, length = (last - first) / kRunSlices + 1](const KeyInput& in) {
    return (std::clamp(in.view.item().time, first, last) - first) / length;
  };
  key.describe = [](uint64_t slice) { return Cell{std::to_string(slice), static_cast<int64_t>(slice)}; };
  return key;
}

// Whether a program causes as many of them on a busy machine as on a quiet one.
bool counts_work(const perfdata::Event& event) {
  const auto config = static_cast<uint32_t>(event.attr.config);  // the upper half chooses a kind of core
  if (event.weighs_time) return false;
  switch (event.attr.type) {
    case PERF_TYPE_HARDWARE:
      return config == PERF_COUNT_HW_INSTRUCTIONS || config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
    case PERF_TYPE_SOFTWARE:
      return config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN;
    case PERF_TYPE_TRACEPOINT:
      return std::ranges::none_of(std::array{"sched:", "irq", "timer:", "lock:", "power:"},
                                  [&](const char* system) { return event.name.starts_with(system); });
    default:
      return event.attr.type == PERF_TYPE_BREAKPOINT;
  }
}

// Threads that have their CPUs to themselves keep a whole number of them busy, unless they wait.
bool ran_part_of_the_time(const Profile& profile, uint32_t event) {
  constexpr double kSlack = 0.1;
  const perfdata::Header& header = profile.query->header();
  const perfdata::Attr& attr = profile.events[event].attr;
  const SampleWeight all = profile.totals[event].weight;
  const bool has_rate = attr.has(perfdata::AttrFlag::Freq) && attr.sample_period != 0;
  if (header.last_sample_time <= header.first_sample_time || (!profile.events.is_time(event) && !has_rate))
    return false;
  const double nanoseconds = profile.events.is_time(event)
                                 ? static_cast<double>(all.period)
                                 : 1e9 * static_cast<double>(all.samples) / static_cast<double>(attr.sample_period);
  const double cpus = nanoseconds / static_cast<double>(header.last_sample_time - header.first_sample_time);
  return cpus < 1 - kSlack || (cpus < header.machine.cpus_online && std::abs(cpus - std::round(cpus)) > kSlack);
}

}  // namespace

RunWeights::RunWeights(Profile& profile, uint32_t event, bool children)
    : has_slices(profile.query->header().last_sample_time > profile.query->header().first_sample_time),
      depends_on_machine(!counts_work(profile.events[event])),
      may_have_shared_cpus(ran_part_of_the_time(profile, event)) {
  for (const ProfilePart& part : profile.parts) {
    for (const StackSamples& samples : part.samples) {
      const Context& context = part.context(samples.context);
      if (context.event != event) continue;
      total.sum += samples;
      total.slices[context.words.back()] += static_cast<double>(samples.weight.period);
    }
  }
  RowBuilder builder(profile, {.children = children});
  const auto [table, member] = builder.column_of(event);
  const Rows built = builder.build();
  for (const Row* row : built.tables[table].rows) {
    const RowCounts& counts = row->counts[member];
    if (counts.total.samples == 0) continue;
    std::vector<std::string> key;
    for (const KeptCell* cell : row->cells) key.emplace_back(cell->number() ? trim(cell->text()) : cell->text());
    key.pop_back();
    RunWeight& weight = rows[key];
    weight.sum += {counts.total, counts.variance};
    weight.slices[*row->cells.back()->number()] += static_cast<double>(counts.total.period);
  }
}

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

std::vector<SortKey> find_comparison_keys(std::span<const std::string> names, samples::Query& query) {
  std::vector<SortKey> keys;
  for (const std::string& name : names) {
    for (SortKey& key : find_sort_keys(name, query)) {
      if (key.source == SortKey::Source::Branch)
        throw Error(ErrorKind::Usage, "diff compares samples, and the sort key '" + name + "' is about branches");
      if (key.name == "symbol") {
        key.detail = Detail::Function;
        key.describe_site = [](const Site& site) { return Cell{name_across_builds(site.function_name())}; };
      }
      if (std::ranges::count(keys, key.name, &SortKey::name) == 0) keys.push_back(std::move(key));
    }
  }
  keys.push_back(slice_key(query.header()));
  return keys;
}

}  // namespace perfly::profile
