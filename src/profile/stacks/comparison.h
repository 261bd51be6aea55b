// What changed between two recordings, and whether it is more than sampling noise. docs/pictures.md has the method.
#pragma once

#include "profile/stacks/named_tree.h"

namespace perfly::profile {

enum class DiffKey { Comm, Object, Symbol };

struct ComparisonOptions {
  std::vector<DiffKey> keys{DiffKey::Symbol};
  bool children = false;  // count a sample for every function in its stack
};

struct Change {
  std::vector<std::string> key;  // a text for each DiffKey
  Amount before, after;
  double share_before = 0, share_after = 0;  // from 0 to 1
  bool weight_changed = false;               // by more than the noise
  bool share_changed = false;

  double difference() const { return static_cast<double>(after.weight) - static_cast<double>(before.weight); }
  // Whether the weight rose beyond the noise, and by more than this part of what it was.
  bool grew_beyond(double fraction) const {
    return weight_changed && difference() > fraction * static_cast<double>(before.weight);
  }
};

struct Comparison {
  Change total;
  std::vector<Change> rows;  // the largest change of weight first
};

Comparison compare(const EventStacks& before, const EventStacks& after, const ComparisonOptions& options);

// A function's name without the suffixes that compilers give to its copies and parts, which change between builds.
std::string name_across_builds(std::string_view name);

}  // namespace perfly::profile
