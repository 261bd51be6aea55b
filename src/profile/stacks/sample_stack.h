// The frames that a sample is counted under. Unlike a recorded stack, they always include the sample's own address.
// They are real frames, and what is inlined in them is looked at only for a stack that is new.
#pragma once

#include "session/session.h"
#include "session/stack_builder.h"

namespace perfly::profile {

inline constexpr std::string_view kCutStackName = "[cut stack]";

struct CountedFrame {
  enum class Levels : uint8_t { Itself, AtAddress, AtCall };
  const session::Frame* frame;
  Levels levels;

  // Dense, and equal for frames with the same levels.
  uint32_t key() const { return frame->id() * 3 + raw(levels); }

  // The frame's function and those inlined in it, the outermost first.
  template <class Visit>
  void for_each_level(session::FrameTable& frames, Visit visit) const {
    if (levels == Levels::Itself) return visit(*frame);
    const auto inlined = frames.source_levels(*frame, levels == Levels::AtCall);
    for (auto level = inlined.rbegin(); level != inlined.rend(); ++level) visit(**level);
  }
};

// For the builder of the stacks that `for_each_counted_frame` takes.
inline session::StackOptions without_inlining(const session::Session& session) {
  session::StackOptions options = session.options().stacks;
  options.inlined = false;
  return options;
}

// Calls `visit(CountedFrame)` from the outermost frame inwards.
template <class Visit>
void for_each_counted_frame(session::Resolver& resolver, const session::Item& item, const perfdata::Sample& sample,
                            const session::Stack& stack, Visit visit) {
  using enum CountedFrame::Levels;
  const bool inlined = resolver.session().options().stacks.inlined;
  for (auto level = stack.frames.rbegin(); level != stack.frames.rend(); ++level) {
    visit(CountedFrame{level->frame, !inlined ? Itself : level->follows_call ? AtCall : AtAddress});
  }
  // The chain lacks the sample's own frame when the kernel's part of it was not asked for.
  const bool lacks_own_frame =
      stack.frames.empty() || (sample.mode == perfdata::CpuMode::Kernel && sample.ip != Address{} &&
                               stack.frames.front().mode == perfdata::CpuMode::User);
  if (!lacks_own_frame) return;
  const session::Frame& own = resolver.frame(item, sample.mode, sample.ip);
  if (stack.frames.empty()) resolver.note_sample(own);
  visit(CountedFrame{&own, Itself});
}

}  // namespace perfly::profile
