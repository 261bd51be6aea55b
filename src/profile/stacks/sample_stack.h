// The frames that a sample is counted under. Unlike a recorded stack, they always include the sample's own address.
#pragma once

#include "session/stack_builder.h"

namespace perfly::profile {

inline constexpr std::string_view kCutStackName = "[cut stack]";

// Calls `visit(frame)` from the outermost frame inwards.
template <class Visit>
void for_each_counted_frame(session::Resolver& resolver, const session::Item& item, const perfdata::Sample& sample,
                            const session::Stack& stack, Visit visit) {
  for (auto level = stack.frames.rbegin(); level != stack.frames.rend(); ++level) visit(*level->frame);
  // The chain lacks the sample's own frame when the kernel's part of it was not asked for.
  const bool lacks_own_frame =
      stack.frames.empty() || (sample.mode == perfdata::CpuMode::Kernel && sample.ip != Address{} &&
                               stack.frames.front().mode == perfdata::CpuMode::User);
  if (!lacks_own_frame) return;
  const session::Frame& own = resolver.frame(item, sample.mode, sample.ip);
  if (stack.frames.empty()) resolver.note_sample(own);
  visit(own);
}

}  // namespace perfly::profile
