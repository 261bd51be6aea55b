// The callers or the callees of a row, as a tree that is worked out only as far as someone looks.
//
// Every row has such a graph, and all of them together are far larger than the profile. So a graph copies no stack. Its
// node holds cursors into the parts' call trees, one for each place where its path occurs:
//
//     call trees                        callers of copy
//     main                              copy 90            cursors at both frames of copy
//       parse                             parse 60         each moved one frame up, and grouped by function
//         copy 60                           main 60
//       draw                              draw 30          not looked at yet: it only has its cursor
//         copy 30
//
// Branching a node out moves its cursors one frame on. `report` does so down to its threshold, and the terminal for the
// lines that are unfolded.
#pragma once

#include <span>
#include <vector>

#include "profile/profile.h"

namespace perfly::profile {

// Where one row lies in a profile. Both lists are in rising order.
struct RowStacks {
  struct Index {
    uint32_t part, index;
  };
  std::vector<Index> frames;  // nodes of the call trees
  std::vector<Index> own;     // their `stacks`
};

// Some of the samples that pass through a node of a call tree.
struct StackCursor {
  SampleWeight weight;
  uint32_t function;
  uint32_t node, end;
  // On the way down: a range of CallGraph::own that lies below the node, and whether it has only those or all others.
  uint32_t first_own, last_own;
  uint16_t part;
  bool has_own;
  bool goes_on;
};

struct CallNode {
  uint32_t site = 0;  // none for the root
  SampleWeight total;
  SampleWeight own;                  // of the stacks that end here, once it is branched out
  std::vector<CallNode> branches;    // the heaviest first
  std::vector<StackCursor> cursors;  // those that go on, until it is branched out

  bool is_branched_out() const { return cursors.empty(); }
  bool has_branches() const { return !cursors.empty() || !branches.empty(); }
  // Whether every stack through this node goes on to the same next one.
  bool continues_straight() const { return branches.size() == 1 && branches[0].total.samples == total.samples; }
};

// Branches are left out that have less than a period, or than a percentage of their siblings' and their own.
struct BranchLimit {
  uint64_t period = 0;
  double percent = 0;
};

struct CallGraph {
  struct OwnSamples {
    uint32_t node;
    SampleWeight before;  // the sum of the earlier ones
  };

  bool downwards = false;
  BranchLimit limit;
  CallNode root;                // which is branched out from the start
  std::vector<OwnSamples> own;  // on the way down, the row's own samples
};

// One for each thread. The profile must have its call trees.
class CallGraphBuilder {
 public:
  // `functions` is what first_sites_of_functions gives.
  CallGraphBuilder(const Profile& profile, std::span<const uint32_t> functions);

  // As in perf: a sample of the row's own gives its whole stack, and any other the stack from the row's frame on.
  CallGraph as_in_perf(const RowStacks& row, bool callers_first, BranchLimit limit = {});

  // A function that recurs is followed to its callees from its outermost frame, and to its callers from its innermost.
  struct Around {
    bool own_only = false;      // leave out the samples of its callees
    bool omits_itself = false;  // begin with the frames next to the row's
  };
  CallGraph callers(const RowStacks& row, Around around);
  CallGraph callees(const RowStacks& row, Around around);
  // From their outermost frames, as a flame graph has them. A sample without a stack has its own function.
  CallGraph whole_stacks(const RowStacks& samples);

  // Gives one of the graph's nodes its branches, unless it has them.
  void branch_out(const CallGraph& graph, CallNode& node);
  // The cursors that were moved since the last call.
  size_t take_steps() { return std::exchange(steps_, 0); }

 private:
  struct Slot {
    uint32_t function;
    SampleWeight weight;
    uint32_t cursors = 0;  // those that go on
    uint32_t branch = 0;
  };

  const CallTree::Node& node_at(std::span<const RowStacks::Index> frames, const RowStacks::Index& frame) const;
  void add_cursor(uint32_t part, uint32_t node, SampleWeight weight, const CallGraph& graph, uint32_t first_own = 0,
                  uint32_t last_own = 0, bool has_own = false);
  template <class OnFrame, class OnOwn>
  void split_by_innermost_frame(const RowStacks& row, OnFrame on_frame, OnOwn on_own) const;
  void list_own(const RowStacks& row, CallGraph& graph) const;
  void start_at_roots(const RowStacks& row, const CallGraph& graph);
  void start_at_outermost_frames(const RowStacks& row, const CallGraph& graph, bool own_only);
  void step(const CallGraph& graph, std::span<const StackCursor> cursors);
  void step_up(const CallGraph& graph, const StackCursor& cursor);
  void step_down(const CallGraph& graph, const StackCursor& cursor);
  SampleWeight weight_of_next() const;
  void add_branches(CallNode& node, BranchLimit limit);
  bool is_named_before(uint32_t left, uint32_t right) const;

  const SiteTable& sites_;
  std::span<const ProfilePart> parts_;
  std::span<const uint32_t> functions_;
  size_t steps_ = 0;
  std::vector<StackCursor> next_;  // after a step
  std::vector<Slot> slots_;        // one for each function of those
  std::vector<uint32_t> slot_of_;  // by function; it holds only if that slot has the function
  std::vector<Slot*> kept_;
};

}  // namespace perfly::profile
