// Profiles written by hand. Code is told apart by address alone, so a stack is a text such as "a b c", the outermost
// frame first, and a call graph prints as "a 3 (b 2 (c 1))".
#pragma once

#include <fmt/core.h>

#include <map>

#include "base/parallel.h"
#include "base/text.h"
#include "profile/counting/shared_counts.h"
#include "profile/rows/row_builder.h"

namespace perfly::profile {

inline constexpr const char* kDemoRecording = "tests/data/demo/perf.data";

struct MadeStack {
  std::string_view frames;
  uint64_t period;
  uint32_t thread = 0;
};

class MadeProfile {
 public:
  MadeProfile()
      : profile(query_, {.detail = Detail::Address, .keys = find_sort_keys("symbol", query_), .like_perf = true}) {}

  // The workers take turns with the stacks.
  CountedInterval count(const std::vector<MadeStack>& stacks, unsigned workers = 1) {
    SharedCounts counts(profile, workers);
    parallel_for(workers, workers, [&](size_t worker) {
      SharedTree::Writer tree(counts.stacks->tree);
      SharedSums<StackKey>::Adder sums(counts.samples);
      for (size_t at = worker; at < stacks.size(); at += workers) add(stacks[at], counts, tree, sums);
      sums.flush();
    });
    for (const MadeStack& stack : stacks) counts.interval->totals[0].weight += {stack.period, 1};
    return std::move(counts).finish();
  }

  // A profile this small would be one part.
  void set_stacks(const std::vector<MadeStack>& stacks, size_t sums_in_a_part) {
    CountedInterval counted = count(stacks);
    const std::vector<StackSamples> all = std::move(std::exchange(counted.parts, {}).front().samples);
    for (size_t at = 0; at < all.size(); ++at) {
      if (at % sums_in_a_part == 0) counted.parts.push_back({counted.interval.get()});
      counted.parts.back().samples.push_back(all[at]);
    }
    profile.set_interval(std::move(counted));
  }

  static std::string name_of(const Site& site) {
    return site.is_cut_mark ? "cut" : std::string(1, static_cast<char>(site.offset));
  }

 private:
  void add(const MadeStack& stack, SharedCounts& counts, SharedTree::Writer& tree, SharedSums<StackKey>::Adder& sums) {
    const session::Task* task = &tasks_[stack.thread];
    const uint32_t context = counts.contexts.number_of(
        stack.thread, [&](const Context& known) { return known.task == task; },
        [&] { return Context{0, task, &names_[stack.thread]}; });
    std::vector<uint32_t> path;
    for (const std::string_view frame : split(stack.frames, ' ')) {
      const auto letter = static_cast<uint8_t>(frame[0]);
      path.push_back(frame == "cut"
                         ? SiteTable::kCutMark
                         : counts.labelling().label_nameless({.offset = FileOffset{letter}}, Address{letter}));
    }
    const uint32_t innermost = path.back();
    path.pop_back();
    const auto turn = tree.take_turn();
    const uint32_t callers = tree.path(path).node;
    const uint64_t hash = HashIndex::mix(HashIndex::mix(context, callers), innermost);
    sums.add(hash) = {{context, callers, innermost, innermost},
                      hash,
                      SampleSum::of_one(stack.period, sighting_at(1, perfdata::CpuMode::User))};
  }

  samples::Query query_{kDemoRecording, {}};
  std::array<std::string, 2> names_{"app", "log"};
  std::array<session::Task, 2> tasks_{{{.index = 0, .tid = Tid{10}}, {.index = 1, .tid = Tid{11}}}};

 public:
  Profile profile;
};

}  // namespace perfly::profile
