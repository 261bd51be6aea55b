// How much some samples count for.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/types.h"
#include "perfdata/record.h"

namespace perfly::profile {

struct SampleWeight {
  uint64_t period = 0;
  uint64_t samples = 0;

  void operator+=(const SampleWeight& other) {
    period += other.period;
    samples += other.samples;
  }
  SampleWeight operator-(const SampleWeight& other) const { return {period - other.period, samples - other.samples}; }
  bool operator==(const SampleWeight&) const = default;
};

// A sample's time and CPU mode in one word, so that the least of several is that of the earliest.
enum class Sighting : uint64_t { Never = UINT64_MAX };
inline Sighting sighting_at(uint64_t time, perfdata::CpuMode mode) { return Sighting{time << 3 | (raw(mode) & 7)}; }
inline perfdata::CpuMode mode_of(Sighting sighting) { return static_cast<perfdata::CpuMode>(raw(sighting) & 7); }

// All that is kept of samples that are alike.
struct SampleSum {
  SampleWeight weight;
  double variance = 0;  // of the period. Samples arrive at random, so it is the sum of their squared periods.
  Sighting first = Sighting::Never;

  static SampleSum of_one(uint64_t period, Sighting seen) {
    return {{period, 1}, static_cast<double>(period) * static_cast<double>(period), seen};
  }
  void operator+=(const SampleSum& other) {
    weight += other.weight;
    variance += other.variance;
    first = std::min(first, other.first);
  }
};

inline double percent_of(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace perfly::profile
