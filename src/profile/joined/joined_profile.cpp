#include "profile/joined/joined_profile.h"

#include <pdqsort.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/prefetch.h"
#include "profile/joined/joined_stacks.h"

namespace perfly::profile {
namespace {

using Numbers = std::vector<uint32_t>;

// Sorts the values and drops those with equal keys. Returns the new index of each.
template <class T, class Key>
Numbers sort_distinct(std::vector<T>& values, Key key) {
  std::vector<std::pair<decltype(key(values[0])), uint32_t>> order;
  order.reserve(values.size());
  for (const T& value : values) order.emplace_back(key(value), order.size());
  std::ranges::sort(order, [](const auto& a, const auto& b) { return a.first < b.first; });
  Numbers numbers(values.size());
  uint32_t count = 0;
  for (size_t at = 0; at < order.size(); ++at) {
    if (at == 0 || order[at].first != order[at - 1].first) ++count;
    numbers[order[at].second] = count - 1;
  }
  std::vector<T> distinct(count);
  for (size_t index = 0; index < values.size(); ++index) distinct[numbers[index]] = std::move(values[index]);
  values = std::move(distinct);
  return numbers;
}

Numbers sort_functions(std::vector<JoinedProfile::Function>& functions) {
  absl::flat_hash_map<const symbols::Object*, uint32_t> ranks;
  std::vector<const symbols::Object*> objects;
  for (const JoinedProfile::Function& function : functions) {
    if (ranks.try_emplace(function.object).second) objects.push_back(function.object);
  }
  std::ranges::sort(objects, is_before);
  for (uint32_t rank = 0; rank < objects.size(); ++rank) ranks[objects[rank]] = rank;
  return sort_distinct(functions, [&](const JoinedProfile::Function& function) {
    const symbols::Symbol* symbol = function.symbol;
    return std::tuple(std::string_view(function.name), ranks[function.object], function.inlined,
                      symbol != nullptr ? raw(symbol->start()) : 0,
                      symbol != nullptr ? symbol->raw_name() : std::string_view());
  });
}

// Returns the new number of each site.
Numbers join_sites(const Profile& profile, JoinedProfile& joined) {
  const SiteTable& sites = profile.sites;
  const Numbers firsts = first_sites_of_functions(sites);
  Numbers function_sites;
  joined.sites.reserve(sites.size());
  for (uint32_t site = 0; site < sites.size(); ++site) {
    if (firsts[site] == site) function_sites.push_back(site);
    const uint32_t function = firsts[site] == site ? function_sites.size() - 1 : joined.sites[firsts[site]].function;
    joined.sites.push_back({sites[site], function});
  }
  joined.functions.resize(function_sites.size());
  parallel_for(function_sites.size(), profile.query->jobs(), [&](size_t index) {
    const Site& site = sites[function_sites[index]];
    joined.functions[index] = {site.function_name(), site.object, site.symbol, site.kind(), site.is_inlined()};
  });
  const Numbers functions = sort_functions(joined.functions);
  for (JoinedProfile::FunctionSite& site : joined.sites) site.function = functions[site.function];
  return sort_distinct(joined.sites, [&sites](const JoinedProfile::FunctionSite& site) {
    return std::tuple(site.function, sites.telling_offset_of(site), uint64_t{site.inline_depth} << 32 | site.line,
                      site.file);
  });
}

// Returns the new number of each context.
Numbers join_contexts(const ProfileInterval& interval, JoinedProfile& joined) {
  std::ranges::copy(interval.contexts.items(), std::back_inserter(joined.contexts));
  return sort_distinct(joined.contexts, [](const Context& context) {
    return std::tuple(context.event, context.task->index, std::string_view(context.thread_name()));
  });
}

// For the `samples` of all parts, one after the other.
using Totals = std::vector<JoinedProfile::Total>;

Totals add_up_totals(Totals all) {
  const auto order_of = [](const JoinedProfile::Total& total) { return uint64_t{total.context} << 32 | total.stack; };
  Totals sums;
  pdqsort_branchless(all.begin(), all.end(), [&](const auto& a, const auto& b) { return order_of(a) < order_of(b); });
  for (const JoinedProfile::Total& total : all) {
    if (sums.empty() || order_of(sums.back()) != order_of(total)) sums.push_back({total.context, total.stack});
    sums.back().weight += total.weight;
  }
  return sums;
}

std::vector<JoinedProfile::Sample> join_timelines(ProfileInterval& interval, const Totals& totals, unsigned jobs) {
  constexpr ptrdiff_t kAhead = 16;
  auto& batches = interval.timeline;
  std::ranges::sort(batches, {}, [](const auto& batch) { return batch.first; });
  std::vector<size_t> starts{0};
  for (const auto& [serial, samples] : batches) starts.push_back(starts.back() + samples.size());
  std::vector<JoinedProfile::Sample> timeline(starts.back());
  parallel_for(batches.size(), jobs, [&](size_t batch) {
    size_t next = starts[batch];
    const std::vector<TimedSample> samples = std::exchange(batches[batch].second, {});
    for (const TimedSample& sample : samples) {
      if (&samples.back() - &sample >= kAhead) prefetch_line(&totals[(&sample)[kAhead].counted_in]);
      const JoinedProfile::Total& counted = totals[sample.counted_in];
      timeline[next++] = {sample.time, sample.period, counted.context, counted.stack, sample.cpu};
    }
  });
  // The sequencer delivers a straggler late rather than never, and a wait comes when it ends.
  if (!std::ranges::is_sorted(timeline, {}, &JoinedProfile::Sample::time))
    std::ranges::stable_sort(timeline, {}, &JoinedProfile::Sample::time);
  return timeline;
}

}  // namespace

bool is_before(const symbols::Object* left, const symbols::Object* right) {
  if (left == nullptr || right == nullptr) return right != nullptr;
  if (left->path() != right->path()) return left->path() < right->path();
  return std::pair(left->build_id().hex(), left->index()) < std::pair(right->build_id().hex(), right->index());
}

JoinedProfile::JoinedProfile(Profile& profile) : source(profile) {
  const unsigned jobs = profile.query->jobs();
  const Numbers site_numbers = join_sites(profile, *this);
  ProfileInterval& interval = *profile.intervals.front();
  const Numbers context_numbers = join_contexts(interval, *this);
  const LabelledProfile labelled{&profile, site_numbers, Numbers(context_numbers.size(), LabelledProfile::kNoRoot)};
  JoinedTree tree = join_stacks({&labelled, 1}, false, jobs);
  stacks = std::move(tree.nodes);
  interval.stacks = {};

  Totals renumbered;
  size_t count = 0;
  for (const ProfilePart& part : profile.parts) count += part.samples.size();
  renumbered.reserve(count);
  for (size_t part = 0; part < profile.parts.size(); ++part) {
    const std::vector<StackSamples> counted = std::move(profile.parts[part].samples);
    for (size_t at = 0; at < counted.size(); ++at)
      renumbered.push_back({context_numbers[counted[at].context], tree.new_numbers[part][at], counted[at].weight});
  }
  if (profile.options.timeline) {
    timeline = join_timelines(interval, renumbered, jobs);
    untimed.resize(profile.events.size());
    const auto timed = std::ranges::find_if(timeline, &Sample::time);
    for (Sample& sample : std::span(timeline.begin(), timed)) {
      ++untimed[contexts[sample.context].event];
      sample.time = timed != timeline.end() ? timed->time : 0;
    }
  } else {
    totals = add_up_totals(std::move(renumbered));
  }
  profile.parts.clear();
}

}  // namespace perfly::profile
