// Where the parts of a sample's `data_src` word lie (union perf_mem_data_src). What they hold is named by the PERF_MEM_
// constants of <linux/perf_event.h>.
#pragma once

#include <cstdint>

namespace perfly::perfdata::data_source {

struct Part {
  unsigned shift, width;

  constexpr uint64_t mask() const { return ((uint64_t{1} << width) - 1) << shift; }
  constexpr unsigned in(uint64_t word) const { return static_cast<unsigned>((word & mask()) >> shift); }
};

inline constexpr Part kOperation{0, 5}, kLevelBits{5, 14}, kSnoop{19, 5}, kLock{24, 2}, kTlb{26, 7};
inline constexpr Part kLevelNumber{33, 4}, kRemote{37, 1}, kMoreSnoop{38, 2}, kBlocked{40, 3}, kHops{43, 3};

}  // namespace perfly::perfdata::data_source
