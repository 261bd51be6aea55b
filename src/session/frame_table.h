// Owns a session's frames. Safe on any thread; workers reach it only when their own cache misses.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <mutex>
#include <span>

#include "session/frame.h"

namespace perfly::session {

class FrameTable {
 public:
  const Frame& intern(const symbols::Object* object, FileOffset offset);

  // The functions inlined at a frame, innermost first, and last the function that holds them, each with its file and
  // line. Without debug information, the frame itself. For a return address, `follows_call` gives those of the call.
  std::span<const Frame* const> source_levels(const Frame& frame, bool follows_call = false) {
    const auto* levels = frame.levels_[follows_call].load(std::memory_order_acquire);
    return levels != nullptr ? *levels : find_source_levels(frame, follows_call);
  }

  // Those if `inlined`, and otherwise the frame alone. The result may point to `frame`.
  std::span<const Frame* const> shown_levels(const Frame* const& frame, bool follows_call, bool inlined) {
    return inlined ? source_levels(*frame, follows_call) : std::span(&frame, 1);
  }

  // The level that has a frame's line: itself if it came from debug information, and otherwise the innermost one.
  const Frame& line_level(const Frame& frame, bool follows_call = false) {
    return &frame.holder() != &frame ? frame : *source_levels(frame, follows_call).front();
  }

  // Every id so far is below this.
  uint32_t size() const { return next_id_; }

 private:
  struct alignas(64) Shard {
    std::mutex mutex;
    absl::flat_hash_map<std::pair<const symbols::Object*, FileOffset>, const Frame*> index;
    std::deque<Frame> frames;
    std::deque<std::vector<const Frame*>> levels;
  };
  Shard& shard_of(FileOffset offset) { return shards_[raw(offset) * 0x9e3779b97f4a7c15 >> 58]; }
  const std::vector<const Frame*>& find_source_levels(const Frame& frame, bool follows_call);

  std::array<Shard, 64> shards_;
  std::atomic<uint32_t> next_id_ = 0;
};

}  // namespace perfly::session
