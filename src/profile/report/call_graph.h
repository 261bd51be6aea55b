// The call chains that pass through one row, as a tree without the branches that fall below a threshold.
#pragma once

#include <span>
#include <vector>

#include "profile/report/collector.h"

namespace perfly::profile {

struct CallGraph {
  uint32_t site = 0;  // none for the root
  SampleWeight total;
  SampleWeight own;                 // of the chains that end here
  std::vector<CallGraph> branches;  // the heaviest first

  // Whether every chain through this node goes on to the same next one.
  bool continues_straight() const { return branches.size() == 1 && branches[0].total.samples == total.samples; }
};

// What is left of a chain, from some frame on.
struct ChainRest {
  const uint32_t* next;
  const uint32_t* end;
  SampleWeight weight;
};

// One for each thread.
class CallGraphBuilder {
 public:
  // `labels` gives, for each site, the first of the sites that a graph shows as the same node.
  CallGraphBuilder(const ReportLayout& layout, const SiteTable& sites, std::span<const uint32_t> labels);

  // `event_period` is what the threshold is a share of. Reorders and consumes the chains.
  CallGraph build(std::span<ChainRest> chains, uint64_t event_period);

 private:
  void grow(CallGraph& node, std::span<ChainRest> chains);
  std::vector<size_t> add_branches(CallGraph& node, std::span<ChainRest> chains);
  void sort_branches(CallGraph& node) const;

  struct Slot {
    SampleWeight weight;
    size_t chains = 0;
    size_t place = 0;
  };

  const ReportLayout& layout_;
  const SiteTable& sites_;
  std::span<const uint32_t> labels_;
  uint64_t least_period_ = 0;
  std::vector<Slot> slots_;  // by site; clear between uses
  std::vector<uint32_t> touched_;
  std::vector<uint32_t> next_labels_;
  std::vector<ChainRest> scratch_;
};

}  // namespace perfly::profile
