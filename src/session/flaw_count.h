// How many of the samples that an analysis looked at had no symbol or a cut stack: enough to know whether to point
// the user to `perfly doctor`, at the cost of an addition for each sample.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>

#include "session/tally.h"

namespace perfly::session {

// Above this share of flawed or lost samples, a result deserves a caveat.
inline constexpr double kTolerableFlawedShare = 0.05;

// The share of all samples, lost ones included, that are lost or flawed, if `flawed` of `seen` were.
inline double flawed_share(uint64_t flawed, uint64_t seen, const Tally& tally) {
  const auto kept = static_cast<double>(tally.count(perfdata::RecordType::Sample));
  const auto lost = static_cast<double>(tally.lost());
  const double of_kept = seen == 0 ? 0 : static_cast<double>(flawed) / static_cast<double>(seen);
  return kept + lost == 0 ? 0 : (of_kept * kept + lost) / (kept + lost);
}

class FlawCount {
 public:
  // Each belongs to one worker.
  struct alignas(64) Part {
    uint64_t seen = 0;
    uint64_t flawed = 0;
  };

  Part& new_part() {
    const std::lock_guard lock(mutex_);
    return parts_.emplace_back();
  }

  // Once the workers have finished.
  double share(const Tally& tally) const {
    Part total;
    for (const Part& part : parts_) {
      total.seen += part.seen;
      total.flawed += part.flawed;
    }
    return flawed_share(total.flawed, total.seen, tally);
  }

 private:
  std::mutex mutex_;
  std::deque<Part> parts_;
};

}  // namespace perfly::session
