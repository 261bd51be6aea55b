// What one part of a profile adds to each row. The difficulty is recursion: a row counts a stack once, however often
// it is in it.
//
//     main 100                    row      self  children
//       walk 100                  main        0       100
//         walk 60         ->      walk       70       100    not 160: only its outermost frame counts
//           leaf 30               leaf       30        30
//
// One depth-first walk over the part's call tree does it, keeping for each row how often it is on the path.
#pragma once

#include <vector>

#include "profile/rows/row_index.h"

namespace perfly::profile {

struct RowOptions {
  bool children = false;       // a sample counts for its callers' rows too
  bool callers_first = false;  // the order of the call graphs, on which perf's depths and levels depend
  // The rows are built once, without a focus. The profile keeps only its totals, contexts, sites and call trees.
  bool uses_profile_up = false;
};

// A row's weight for one event.
struct RowCounts {
  SampleWeight own;
  SampleWeight total;   // with its children's, if they are counted
  double variance = 0;  // of the total's period

  void operator+=(const RowCounts& other) {
    own += other.own;
    total += other.total;
    variance += other.variance;
  }
};

struct SiteRole {
  uint32_t row_site;
  char level;  // as Row::level; 0 where nothing is mapped
};

// As in perf, an address that nothing is mapped at has the level of the frame before it, in the first sample with it.
struct FirstLevel {
  Sighting seen = Sighting::Never;
  char level = '.';

  auto operator<=>(const FirstLevel&) const = default;
};

// What one of the part's contexts adds to one row.
struct RowShare {
  RowCounts counts;
  FirstLevel first;
  uint32_t context;
  uint32_t row_site;
  uint32_t depth = 0;  // as Row::depth
  uint32_t row = 0;    // left to the caller
};

// The part must have its call tree. `roles` is by site.
std::vector<RowShare> count_row_shares(const ProfilePart& part, std::span<const SiteRole> roles,
                                       const RowOptions& options);

}  // namespace perfly::profile
