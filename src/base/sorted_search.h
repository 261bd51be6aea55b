// The search that every address goes through: in mappings, symbols and call frame information.
#pragma once

#include <cstddef>

namespace perfly {

// How many of the indexes below `size` `holds` is true for, if those come first.
//
// A binary search branches at each step, which the processor guesses wrong half of the time, and waits for one miss in
// its cache after the other. This has no such branch, and asks for three items at once.
template <class Holds>
[[gnu::flatten]] size_t count_leading(size_t size, Holds holds) {
  const auto one_if = [&](size_t index) { return static_cast<size_t>(holds(index)); };
  size_t first = 0;
  for (size_t quarter = size / 4; quarter > 0; quarter = (size -= 3 * quarter) / 4) {
    const size_t last = first + quarter - 1;
    first += quarter * (one_if(last) + one_if(last + quarter) + one_if(last + 2 * quarter));
  }
  size_t count = first;
  for (size_t index = first; index < first + size; ++index) count += one_if(index);
  return count;
}

}  // namespace perfly
