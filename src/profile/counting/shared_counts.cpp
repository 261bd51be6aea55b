#include "profile/counting/shared_counts.h"

#include <absl/container/flat_hash_map.h>

#include "base/parallel.h"
#include "profile/counting/instruction_counter.h"
#include "profile/counting/omitted_frames.h"
#include "profile/counting_sort.h"

namespace perfly::profile {
namespace {

std::vector<uint32_t> depth_first_ranks(const StableArray<PrefixTree::Node>& nodes) {
  std::vector<uint32_t> sizes(nodes.size(), 1), ranks(nodes.size());
  for (size_t node = sizes.size() - 1; node > 0; --node) sizes[nodes[node].parent] += sizes[node];
  // Once a node has its rank, its size makes way for the rank of its next child.
  std::vector<uint32_t>& next_below = sizes;
  next_below[PrefixTree::kRoot] = 1;
  for (size_t node = 1; node < ranks.size(); ++node) {
    uint32_t& next = next_below[nodes[node].parent];
    ranks[node] = next;
    next += sizes[node];
    next_below[node] = ranks[node] + 1;
  }
  return ranks;
}

// First one for each site, and then those of several levels.
PhysicalFrames list_frames(const SharedFrames& shared, uint32_t site_count) {
  PhysicalFrames frames{numbers_below(site_count), numbers_below(site_count + 1)};
  for (uint32_t at = 0; at < shared.count_of_several(); ++at) {
    const uint32_t frame = SharedFrames::kFirstOfSeveral + at;
    std::ranges::copy(shared.levels_of(frame), std::back_inserter(frames.labels));
    frames.starts.push_back(frames.labels.size());
  }
  return frames;
}

}  // namespace

SharedCounts::SharedCounts(const Profile& profile, unsigned workers)
    : contexts(workers),
      samples(workers),
      instructions(workers),
      options_(profile.options),
      query_(*profile.query),
      workers_(workers),
      sites_(options_.detail, workers) {
  if (options_.stacks) stacks.emplace(query_, workers);
  interval->totals.resize(profile.events.size());
  interval->derived_totals.resize(profile.events.size() * options_.measures.size());
}

Labelling SharedCounts::labelling() {
  Labelling labelling{std::bind_front(&SharedCounts::site_of, this), options_.detail < Detail::Line};
  if (options_.detail >= Detail::Address) {
    labelling.label_nameless = [this](const session::Location& location, Address address) {
      if (options_.detail == Detail::Instruction) address = {};
      return sites_.intern({.object = location.object, .offset = location.offset, .address = address});
    };
  }
  return labelling;
}

uint32_t SharedCounts::site_of(const session::Frame& level, Address address, uint32_t inline_depth, bool follows_call) {
  const Detail detail = options_.detail;
  Site site{.object = level.object()};
  if (detail >= Detail::Function) site.symbol = level.function();
  if (detail >= Detail::Address) site.offset = level.offset();
  if (detail >= Detail::Line) {
    const session::Frame& source = detail == Detail::Line ? query_.frames().line_level(level, follows_call) : level;
    site.file = source.file();
    site.line = source.line();
  }
  if (detail == Detail::Instruction) {
    site.inline_depth = std::min<uint32_t>(inline_depth, UINT16_MAX);
  } else if (detail >= Detail::Address && site.symbol == nullptr) {
    site.address = address;
  } else if (options_.by_offset) {
    site.address = Address{raw(site.offset)};
  }
  return sites_.intern(site);
}

// A sampled instruction belongs to the function that holds it, and to the line of what is inlined there.
uint32_t SharedCounts::sampled_site_of(std::span<const uint32_t> levels) {
  if (options_.detail != Detail::Address && options_.detail != Detail::Line) return levels.front();
  const Site& function = sites_[levels.front()];
  const bool is_whole_function = options_.detail == Detail::Address && !options_.by_offset;
  if (function.symbol != nullptr && (levels.size() == 1 || is_whole_function)) return levels.front();
  const Site& innermost = sites_[levels.back()];
  return sites_.intern({.object = function.object,
                        .symbol = function.symbol,
                        .offset = function.symbol == nullptr ? function.offset : innermost.offset,
                        .address = function.symbol == nullptr ? Address{} : innermost.address,
                        .file = innermost.file,
                        .line = innermost.line});
}

StableArray<StackSamples> SharedCounts::name_instructions(const StableArray<InstructionSamples>& list,
                                                          session::Resolver& resolver) {
  constexpr size_t kAhead = 12, kBuckets = 1 << 14;
  const bool by_symbol = options_.detail != Detail::Object;
  // Neighbours side by side, so that a search for a symbol finds the way of the one before in the cache.
  std::vector<uint32_t> order = numbers_below(list.size());
  sort_by_counting(order, by_symbol ? std::min(kBuckets, order.size()) : 1, [&](uint32_t number) {
    const InstructionSamples& at = list[number];
    const uint64_t object = at.object != nullptr ? at.object->index() * 4099 : 0;
    return static_cast<uint32_t>((raw(at.offset) >> InstructionCounter::kNeighbourBits) + object) %
           static_cast<uint32_t>(std::min(kBuckets, order.size()));
  });

  StableArray<StackSamples> named;
  // The last sum of each function, or of each object: its instructions mostly become one.
  absl::flat_hash_map<std::pair<const symbols::Object*, const symbols::Symbol*>, StackSamples*> latest;
  for (size_t at = 0; at < order.size(); ++at) {
    if (at + kAhead < order.size()) prefetch_thing(&list[order[at + kAhead]]);
    const InstructionSamples& instruction = list[order[at]];
    const symbols::Object* object = instruction.object;
    const symbols::Symbol* symbol =
        by_symbol && object != nullptr ? object->find_function(instruction.offset) : nullptr;
    const bool is_nameless = symbol == nullptr || symbol->kind() == symbols::SymbolKind::Nameless;
    if (by_symbol) resolver.note_samples(instruction.weight.samples, is_nameless);

    StackSamples*& sum = latest[{object, symbol}];
    const bool is_whole = options_.detail < (symbol != nullptr ? Detail::Line : Detail::Address);
    const uint32_t site = is_whole && sum != nullptr ? sum->site
                          : options_.detail >= Detail::Line
                              ? site_of(query_.frames().intern(object, instruction.offset), Address{}, 0, false)
                              : sites_.intern({object, symbol, instruction.offset});
    const StackKey key{instruction.context, PrefixTree::kRoot, kNoFrame, site};
    if (sum == nullptr || static_cast<const StackKey&>(*sum) != key) sum = &named[named.append({{}, key})];
    *sum += instruction;
  }
  return named;
}

// Numbers the nodes depth first, and the frames as list_frames does.
StackLists SharedCounts::finish_stacks() {
  constexpr uint32_t kNodesAtOnce = 1 << 15;
  DistinctStacks& distinct = interval->stacks;
  const uint32_t site_count = sites_.size();
  const auto renumbered = [site_count](uint32_t frame) {
    return frame < SharedFrames::kFirstOfSeveral ? frame : frame - SharedFrames::kFirstOfSeveral + site_count;
  };
  const StableArray<PrefixTree::Node> nodes = std::move(stacks->tree).take_nodes();
  StackLists lists;
  std::vector<uint32_t> ranks;
  parallel_for(2, nodes.size() > kNodesAtOnce ? workers_ : 1, [&](size_t task) {
    if (task == 0) return void(ranks = depth_first_ranks(nodes));
    distinct.frames = list_frames(stacks->frames, site_count);
    stacks.reset();
    lists = std::move(samples).take();
    distinct.nodes.resize(nodes.size());
  });

  const size_t portions = (nodes.size() + kNodesAtOnce - 1) / kNodesAtOnce;
  parallel_for(portions + lists.size(), std::min<size_t>(workers_, portions), [&](size_t task) {
    if (task < portions) {
      for (size_t node = task * kNodesAtOnce; node < std::min(ranks.size(), (task + 1) * kNodesAtOnce); ++node)
        distinct.nodes[ranks[node]] = {ranks[nodes[node].parent], renumbered(nodes[node].label)};
      return;
    }
    for (StackSamples& sum : lists[task - portions].items()) {
      sum.callers = ranks[sum.callers];
      if (sum.innermost != kNoFrame) sum.innermost = renumbered(sum.innermost);
      sum.site = sampled_site_of(distinct.frames[renumbered(sum.site)]);
    }
  });
  omit_frames(distinct, lists, sites_, options_.omissions);
  return lists;
}

CountedInterval SharedCounts::finish() && {
  interval->contexts = std::move(contexts).take();
  std::vector<StableArray<InstructionSamples>> counted = std::move(instructions).take();
  StackLists lists(counted.size());
  if (options_.stacks) {
    lists = finish_stacks();
  } else {
    std::atomic<size_t> next = 0;
    run_on_threads(workers_, [&](unsigned /*thread*/) {
      session::Resolver resolver(query_);
      for (size_t at = next++; at < lists.size(); at = next++) {
        lists[at] = name_instructions(counted[at], resolver);
        if (!options_.instructions) counted[at] = {};
      }
    });
  }
  if (options_.instructions) interval->instructions = std::move(counted);
  sites_.close();
  std::vector<ProfilePart> parts = cut_into_parts(*interval, lists, workers_);
  return {std::move(interval), std::move(parts), std::move(sites_)};
}

}  // namespace perfly::profile
