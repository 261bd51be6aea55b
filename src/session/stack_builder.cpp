#include "session/stack_builder.h"

#include "session/session.h"

namespace perfly::session {

StackBuilder::StackBuilder(Resolver& resolver) : StackBuilder(resolver, resolver.session().options().stacks) {}

StackBuilder::StackBuilder(Resolver& resolver, StackOptions options)
    : resolver_(resolver), inlined_(options.inlined), walker_(resolver.session(), options.max_depth) {}

const Stack& StackBuilder::resolve(const Item& item, const WalkedStack& walked) {
  static_cast<StackEnding&>(stack_) = walked;
  stack_.frames.clear();

  const Thread& thread = *item.thread;
  for (const StackAddress& entry : walked.addresses) cache_.prefetch(entry.key_in(thread));
  for (const StackAddress& entry : walked.addresses) {
    const Levels* known = cache_.find(entry.key_in(thread));
    const Levels levels = known != nullptr ? *known : find_levels(item, entry);
    for (const Frame* level : std::span(levels.count == 1 ? &levels.only : levels.several, levels.count)) {
      StackFrame& added = stack_.frames.emplace_back();
      static_cast<StackAddress&>(added) = entry;
      added.frame = level;
    }
  }
  if (!stack_.frames.empty())
    resolver_.note_samples(1, stack_.frames.front().frame->holder().symbol() == nullptr || stack_.is_flawed());
  return stack_;
}

StackBuilder::Levels StackBuilder::find_levels(const Item& item, const StackAddress& entry) {
  const Mapping* mapping = Resolver::mapping(*item.thread, entry.mode, entry.address);
  const Frame* frame = &entry.frame_in(mapping, item, resolver_);
  const auto found = resolver_.session().frames().shown_levels(frame, entry.follows_call, inlined_);
  Levels levels{.count = found.size(), .only = found[0]};
  if (found.size() > 1) levels.several = found.data();
  if (entry.lasts_in(mapping, *item.thread)) cache_.store(entry.key_in(*item.thread), levels);
  return levels;
}

}  // namespace perfly::session
