// How much some samples count for.
#pragma once

#include <cstdint>

namespace perfly::profile {

struct SampleWeight {
  uint64_t period = 0;
  uint64_t samples = 0;

  void operator+=(const SampleWeight& other) {
    period += other.period;
    samples += other.samples;
  }
};

}  // namespace perfly::profile
