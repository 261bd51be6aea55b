// Places in code as a report tells them apart: by function where it is known, and by address where it is not.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <mutex>
#include <string>
#include <tuple>

#include "session/frame_table.h"

namespace perfly::profile {

struct Site {
  const session::Frame* frame;  // one of those that it stands for
  Address address;              // if it has no symbol; call graphs show it
  std::string_view file;        // these two only if the report sorts by them
  uint32_t line;

  // "main", "step (inlined)" or "0x4015a0".
  std::string graph_label() const;
};

// Safe on any thread while sites are being added; index it only afterwards.
class SiteTable {
 public:
  enum class Detail { Object, Function, Line };

  SiteTable(session::FrameTable& frames, Detail detail) : frames_(frames), detail_(detail) {}

  // Whether the site of a frame depends on the address that it ran at.
  bool needs_address(const session::Frame& frame) const {
    return detail_ != Detail::Object && frame.symbol() == nullptr;
  }
  uint32_t intern(const session::Frame& frame, Address address);

  size_t size() const { return sites_.size(); }
  const Site& operator[](uint32_t id) const { return sites_[id]; }

 private:
  using Key = std::tuple<const symbols::Object*, const symbols::Symbol*, FileOffset, Address, const char*, uint32_t>;

  session::FrameTable& frames_;
  Detail detail_;
  std::mutex mutex_;
  absl::flat_hash_map<Key, uint32_t> ids_;
  std::deque<Site> sites_;
};

}  // namespace perfly::profile
