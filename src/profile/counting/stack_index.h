// Numbers the stacks of samples, giving equal stacks equal numbers whichever worker meets them. All counting and every
// export take their stacks from here.
//
// Resolving each address of each sample would be most of the work. But most call chains repeat an earlier one in all
// but the sampled address:
//
//     sample 1:  main+0x10  parse+0x42  copy+0x08     new callers: resolved, and entered in the tree
//     sample 2:  main+0x10  parse+0x42  copy+0x1c     known callers: one look-up by the hash of their bytes
//
// So only the innermost address is resolved for each sample. The tables are too large for the processor's cache, and
// samples wait in a short queue while their slots are fetched.
#pragma once

#include <array>
#include <optional>

#include "profile/counting/physical_frames.h"
#include "profile/counting/shared_tree.h"
#include "samples/sample_view.h"

namespace perfly::profile {

// What the workers' StackIndexes have in common.
struct SharedStacks {
  SharedStacks(session::Session& session, unsigned workers);

  SharedFrames frames;
  SharedTree tree;  // labelled with physical frames, the outermost first
  // The path of a recorded chain's callers, by 128 bits of hash: one half chooses the slot and the other is compared. A
  // look-up then goes wrong about once in 10^19, and costs one miss in the processor's cache where comparing the chain
  // would cost three.
  SharedCache known_callers;
};

struct IndexedStack {
  uint32_t node;       // in the shared tree; the root if there is no frame
  uint32_t own_frame;  // the physical frame of the sampled instruction
  bool was_recorded;
  bool is_cut;
  bool own_is_apart;  // `node` is that of the callers, and the stack ends with `own_frame` below it
};

// One for each worker.
class StackIndex {
 public:
  struct Options {
    // Adds the sampled instruction's frame where the chain lacks it, as when its kernel part was not asked for.
    bool with_own_frame = false;
    // For those who look up each stack in a table of their own anyway: it saves them a second look-up for each sample.
    bool keeps_own_apart = false;
    std::optional<uint32_t> cut_label;  // for a root above stacks whose outer frames are lost
  };

  StackIndex(session::Resolver& resolver, Labelling labelling, Options options, SharedStacks& shared);

  // The sample must be intact, and its item must last until `take`.
  void add(samples::SampleView& view);
  // One for each sample that was added since the last call. They hold until the next `add`.
  std::span<const IndexedStack> take();

 private:
  enum class Cut : uint8_t { None, Asked, Flawed };
  struct Waiting {
    const session::Item* item;
    uint32_t index;  // in `stacks_`
    Address ip;
    perfdata::CpuMode mode;
    session::StackAddress innermost;
    SharedCache::Key chain;  // its word is 0 if the callers are not to be remembered
  };
  // Callers that are resolved, and have yet to be entered in the tree.
  struct NewCallers {
    uint32_t index;         // in `stacks_`
    uint32_t first, count;  // in `new_frames_`
    Cut cut;
    SharedCache::Key chain;
  };
  struct LastStep {
    uint32_t index;  // in `stacks_`
    uint32_t physical;
  };

  void index_waiting();
  void add_walked(const Waiting& sampled, const session::WalkedStack& walked);
  void enter_new_callers();
  void conclude(const Waiting& sampled, bool was_recorded, Cut cut);
  void take_last_steps();
  SharedTree::Path path_of(uint32_t index) const { return {stacks_[index].node, path_hashes_[index]}; }
  void set_path(uint32_t index, SharedTree::Path path) {
    stacks_[index].node = path.node;
    path_hashes_[index] = path.hash;
  }

  session::Resolver& resolver_;
  Options options_;
  session::StackWalker walker_;
  FrameFinder frames_;
  SharedTree::Writer tree_;
  SharedCache& known_callers_;
  std::array<Waiting, 64> waiting_;
  size_t waiting_count_ = 0;
  perfdata::Sample sample_;
  std::vector<NewCallers> new_callers_;
  std::vector<uint32_t> new_frames_;
  std::vector<IndexedStack> stacks_;
  std::vector<uint32_t> path_hashes_;  // of their nodes
  bool was_taken_ = false;
  std::vector<LastStep> last_steps_;  // which `take` makes
};

}  // namespace perfly::profile
