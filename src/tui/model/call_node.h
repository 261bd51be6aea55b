// A node of a call tree that is worked out only as far as someone looks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace perfly::tui {

// A stack, from some frame on.
struct StackRest {
  const uint32_t* next;
  int32_t left;  // negative when it is walked towards the callers
  float weight;
};

struct CallNode {
  uint32_t site = 0;  // none for a root
  double weight = 0;
  std::vector<StackRest> stacks;   // those that go on from here, until `branch_out`
  std::vector<CallNode> branches;  // the heaviest first

  bool has_branches() const { return !stacks.empty() || !branches.empty(); }
  void add(StackRest rest) {
    weight += rest.weight;
    if (rest.left != 0) stacks.push_back(rest);
  }
};

// Makes the node's branches, unless it has them. `functions` gives, for each site, the site that stands for its
// function.
void branch_out(CallNode& node, std::span<const uint32_t> functions);

}  // namespace perfly::tui
