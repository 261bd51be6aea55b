#include "capture/stat/readings.h"

namespace perfly::capture {

Snapshot Snapshot::since(const Snapshot& earlier) const {
  const auto rise = [](uint64_t now, uint64_t before) { return now > before ? now - before : 0; };
  Snapshot difference = *this;
  difference.elapsed = rise(elapsed, earlier.elapsed);
  for (size_t i = 0; i < earlier.events.size(); ++i) {
    for (const auto& [place, before] : earlier.events[i].readings) {
      Reading& now = difference.events[i].readings[place];
      now = {rise(now.value, before.value), rise(now.enabled, before.enabled), rise(now.running, before.running)};
    }
  }
  return difference;
}

}  // namespace perfly::capture
