// Remembers a number for each sequence of numbers. A stack that was seen before then costs one look-up, where walking
// a tree costs a cache miss for each level.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <span>
#include <vector>

namespace perfly::profile {

class PathCache {
 public:
  // Calls `make()` for a sequence that is new, or whose hash another has taken.
  template <class Make>
  uint32_t find(std::span<const uint32_t> path, Make make) {
    uint64_t hash = path.size();
    for (const uint32_t part : path) hash = (hash ^ part ^ hash >> 32) * 0x9e3779b97f4a7c15;
    const auto [found, is_new] = entries_.try_emplace(hash);
    Entry& entry = found->second;
    if (is_new || !std::ranges::equal(path, std::span(paths_).subspan(entry.start, entry.size))) {
      entry = {paths_.size(), static_cast<uint32_t>(path.size()), make()};
      paths_.insert(paths_.end(), path.begin(), path.end());
    }
    return entry.value;
  }

 private:
  struct Entry {
    size_t start;
    uint32_t size, value;
  };
  absl::flat_hash_map<uint64_t, Entry> entries_;
  std::vector<uint32_t> paths_;
};

}  // namespace perfly::profile
