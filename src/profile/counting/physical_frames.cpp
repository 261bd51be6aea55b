#include "profile/counting/physical_frames.h"

#include "session/session.h"

namespace perfly::profile {

FrameFinder::FrameFinder(session::Resolver& resolver, Labelling labelling, SharedFrames& frames)
    : resolver_(resolver),
      labelling_(std::move(labelling)),
      frames_(frames),
      inlined_(resolver.session().options().stacks.inlined) {}

void FrameFinder::remember(SharedCache& cache, Scoped key, Found found) {
  if (key.scope > UINT32_MAX) return;
  cache.store(cache_key_of(key), key.scope << 32 | uint64_t{found.number} << 1 | (found.nameless ? 1 : 0));
}

FrameFinder::Found FrameFinder::find(const session::Item& item, const session::StackAddress& entry) {
  const session::Mapping* mapping = session::Resolver::mapping(*item.thread, entry.mode, entry.address);
  const bool needs_no_frame = labelling_.by_function || (mapping == nullptr && labelling_.label_nameless);
  const auto plain = needs_no_frame ? entry.plain_location_in(mapping, *item.thread, inlined_) : std::nullopt;
  const Scope scope = entry.follows_call ? (inlined_ ? Scope::FrameAtCall : Scope::FrameAloneAtCall)
                                         : (inlined_ ? Scope::FrameAtAddress : Scope::FrameAlone);
  const Found physical = plain ? of_location(*plain, entry.address)
                               : of_frame(entry.frame_in(mapping, item, resolver_), entry.address, scope);
  if (entry.lasts_in(mapping, *item.thread)) remember(frames_.by_address_, scoped(entry, *item.thread), physical);
  return physical;
}

// One frame serves for all instructions of a function.
FrameFinder::Found FrameFinder::of_location(const session::Location& location, Address address) {
  const symbols::Symbol* function = location.symbol;
  if (function == nullptr && location.object != nullptr) function = location.object->find_nameless(location.offset);
  if (function == nullptr && labelling_.label_nameless) return {labelling_.label_nameless(location, address), true};

  // Objects that are one file under several names share their symbols.
  const uint64_t object = location.object != nullptr ? location.object->index() + 1 : 0;
  const Scoped key{reinterpret_cast<uint64_t>(function), raw(Scope::Function) + object};
  if (const std::optional<Found> known = recall(frames_.by_code_, key)) return *known;
  const Found found = of_frame_alone(resolver_.session().frames().intern(location.object, location.offset), address);
  remember(frames_.by_code_, key, found);
  return found;
}

FrameFinder::Found FrameFinder::of_frame(const session::Frame& frame, Address address, Scope scope) {
  const Scoped key{reinterpret_cast<uint64_t>(&frame), raw(scope)};
  if (const std::optional<Found> known = recall(frames_.by_code_, key)) return *known;

  const bool follows_call = scope == Scope::FrameAtCall || scope == Scope::FrameAloneAtCall;
  const bool is_alone = scope == Scope::FrameAlone || scope == Scope::FrameAloneAtCall || frame.object() == nullptr ||
                        frame.object()->kind() == symbols::ObjectKind::Plain;
  const session::Frame* itself = &frame;
  const auto inlined = resolver_.session().frames().shown_levels(itself, follows_call, !is_alone);
  levels_.clear();
  for (uint32_t depth = 0; depth < inlined.size(); ++depth)
    levels_.push_back(labelling_.label(*inlined[inlined.size() - 1 - depth], address, depth, follows_call));
  const Found found{number_of_levels(), frame.symbol() == nullptr};
  if (!found.nameless || !labelling_.label_nameless) remember(frames_.by_code_, key, found);
  return found;
}

uint32_t FrameFinder::number_of_levels() {
  if (levels_.size() == 1) return levels_[0];
  uint64_t hash = 1;
  for (const uint32_t label : levels_) hash = HashIndex::mix(hash, label);
  const auto is_same = [this](const std::vector<uint32_t>& known) { return known == levels_; };
  return SharedFrames::kFirstOfSeveral + frames_.several_.number_of(hash, is_same, [this] { return levels_; });
}

}  // namespace perfly::profile
