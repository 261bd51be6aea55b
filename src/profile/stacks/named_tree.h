// Stacks merged by the names of their frames, of one recording or of two: what a flame graph shows.
#pragma once

#include <array>
#include <span>

#include "profile/stacks/stack_profile.h"

namespace perfly::profile {

// One event of a profile.
struct EventStacks {
  const StackProfile* profile;
  uint32_t event;

  const EventSummary& measure() const { return profile->events[event]; }
  std::span<const StackTotal> totals() const;
};

struct NamedTreeOptions {
  bool thread_names = true;  // as the outermost frame
  bool inverted = false;     // the sampled function first
  // Makes the text that frames are merged by. Unset, they are merged by their names.
  std::string (*spell)(std::string_view name) = nullptr;
};

struct NamedTree {
  struct Label {
    std::string name;
    std::string_view object;  // empty if the name occurs in several
    CodeKind kind = CodeKind::Unknown;
    bool is_thread = false;
    bool inlined = false;  // wherever it occurs
  };
  struct Node {
    uint32_t parent = 0, label = 0;
    uint32_t depth = 0;          // 0 for the root, which has no label
    std::array<Amount, 2> self;  // for each recording
    std::array<Amount, 2> total;
  };

  std::vector<Label> labels;  // by name
  std::vector<Node> nodes;    // depth first, siblings by name
};

NamedTree merge_by_name(std::span<const EventStacks> recordings, const NamedTreeOptions& options);

}  // namespace perfly::profile
