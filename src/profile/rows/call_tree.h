// One part's stacks as a tree for each context, with a node for each frame, inlined ones too. Stacks share most of
// their frames, so a walk over the tree does a tenth of the work of one over every stack.
//
//     main;parse        80          0 (root)        stacks 0 and 1: 330
//     main;parse;copy  250    ->    1   main        the same
//                                   2     parse     the same
//                                   3       copy    stack 1: 250
//
// Nodes are numbered depth first, so those below a node are a range, and so are the stacks through it. Its weight is
// then the difference of two running sums, and takes no room in the node. A function may occur twice among siblings.
#pragma once

#include <span>
#include <vector>

#include "profile/sample_weight.h"

namespace perfly::profile {

struct ProfilePart;

struct CallTree {
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Node {
    uint32_t site;         // kNone for a root, which stands for no frame
    uint32_t caller;       // kNone for a root, and for an outermost frame
    uint32_t end;          // the nodes below this one lie before it
    uint32_t first_stack;  // of those through it
  };

  struct Stack {
    uint32_t innermost;  // a node
    uint32_t site;       // of the sampled instruction
  };

  struct Root {
    uint32_t context, node;
    uint32_t first_stack, last_stack;
  };

  std::vector<Node> nodes;
  std::vector<Stack> stacks;                // one for each of the part's `samples`, by their innermost node
  std::vector<SampleWeight> weight_before;  // each stack, and then the end
  std::vector<Root> roots;                  // of the contexts that the part has, in rising order

  SampleWeight weight_of_stack(uint32_t stack) const { return weight_before[stack + 1] - weight_before[stack]; }
  SampleWeight weight_through(const Node& node) const {
    const size_t last_stack = node.end < nodes.size() ? nodes[node.end].first_stack : stacks.size();
    return weight_before[last_stack] - weight_before[node.first_stack];
  }
  // Among `sibling` and those after it, the one that is `node` or lies above it.
  uint32_t sibling_over(uint32_t sibling, uint32_t node) const;
};

// Gives the part its tree, and puts its `samples` in the tree's order. If it has one, only the weights are renewed.
void make_call_tree(ProfilePart& part);

}  // namespace perfly::profile
