#include "session/frame_table.h"

namespace perfly::session {

const Frame& FrameTable::intern(const symbols::Object* object, FileOffset offset) {
  Shard& shard = shard_of(offset);
  const std::lock_guard lock(shard.mutex);
  const Frame*& frame = shard.index[{object, offset}];
  if (frame == nullptr) frame = &shard.frames.emplace_back(next_id_++, object, offset);
  return *frame;
}

const std::vector<const Frame*>& FrameTable::find_source_levels(const Frame& frame, bool follows_call) {
  const FileOffset instruction{raw(frame.offset()) - (follows_call ? 1 : 0)};
  std::vector<symbols::SourceFrame> sources;
  if (frame.object() != nullptr && &frame.holder() == &frame) sources = frame.object()->source_frames(instruction);

  Shard& shard = shard_of(frame.offset());
  const std::lock_guard lock(shard.mutex);
  if (const auto* found_meanwhile = frame.levels_[follows_call].load(std::memory_order_acquire))
    return *found_meanwhile;
  std::vector<const Frame*>& levels = shard.levels.emplace_back();
  for (const symbols::SourceFrame& source : sources)
    levels.push_back(&shard.frames.emplace_back(next_id_++, frame, source));
  if (levels.empty()) levels.push_back(&frame);
  frame.levels_[follows_call].store(&levels, std::memory_order_release);
  return levels;
}

}  // namespace perfly::session
