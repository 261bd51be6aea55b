// Address ranges that may overlap, each with a value.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace perfly::symbols::dwarf {

struct Range {
  uint64_t start;
  uint64_t end;
};

class RangeIndex {
 public:
  void add(Range range, uint32_t value) { entries_.push_back({range, 0, value}); }
  // Call once, after the last `add`.
  void finish() {
    std::ranges::sort(entries_, {}, [](const Entry& entry) { return std::pair(entry.range.start, ~entry.value); });
    uint64_t reach = 0;
    for (Entry& entry : entries_) entry.reach = reach = std::max(reach, entry.range.end);
  }

  // The value of the range that starts nearest before the address and holds it; of equals, the lowest value.
  const uint32_t* find(uint64_t address) const {
    auto at = std::ranges::upper_bound(entries_, address, {}, [](const Entry& entry) { return entry.range.start; });
    while (at != entries_.begin() && at[-1].reach > address) {
      --at;
      if (at->range.end > address) return &at->value;
    }
    return nullptr;
  }

 private:
  struct Entry {
    Range range;
    uint64_t reach;  // the highest end so far
    uint32_t value;
  };
  std::vector<Entry> entries_;
};

}  // namespace perfly::symbols::dwarf
