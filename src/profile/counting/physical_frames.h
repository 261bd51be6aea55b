// A physical frame is one entry of the machine's stack: a function, and then those that are inlined into it at that
// address, each of which has a label. Stacks are made of them, so that inlined functions cost nothing for each sample.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "profile/counting/shared_cache.h"
#include "profile/shared_numbering.h"
#include "session/stack_walker.h"

namespace perfly::profile {

// How an analysis names the levels of a stack. All workers must give the same labels.
struct Labelling {
  // `address` is where the frame ran, and `inline_depth` is 0 for the function that holds the instruction.
  std::function<uint32_t(const session::Frame& level, Address address, uint32_t inline_depth, bool follows_call)> label;
  bool by_function = false;  // all frames of a symbol have one label
  // Set if the label of code without a symbol depends on its address. With `by_function`, it spares that code a frame.
  std::function<uint32_t(const session::Location& location, Address address)> label_nameless;
};

// The frames of all workers. One with a single level has that level's label for its number, and needs no table.
class SharedFrames {
 public:
  static constexpr uint32_t kFirstOfSeveral = 1 << 30;

  SharedFrames(unsigned workers, size_t cache_slots)
      : several_(workers), by_address_(cache_slots), by_code_(cache_slots / 2) {}

  // The outermost first. The result may point to `frame`.
  std::span<const uint32_t> levels_of(const uint32_t& frame) const {
    return frame < kFirstOfSeveral ? std::span(&frame, 1) : several_[frame - kFirstOfSeveral];
  }
  size_t count_of_several() const { return several_.size(); }

 private:
  friend class FrameFinder;

  SharedNumbering<std::vector<uint32_t>> several_;
  SharedCache by_address_;
  SharedCache by_code_;  // by function or session::Frame, which holds in every process
};

// One for each worker.
class FrameFinder {
 public:
  struct Found {
    uint32_t number : 31;
    bool nameless : 1;  // its function has no symbol
  };

  FrameFinder(session::Resolver& resolver, Labelling labelling, SharedFrames& frames);

  void prefetch(const session::Thread& thread, const session::StackAddress& entry) const {
    frames_.by_address_.prefetch(cache_key_of(scoped(entry, thread)));
  }
  Found at(const session::Item& item, const session::StackAddress& entry) {
    const std::optional<Found> known = recall(frames_.by_address_, scoped(entry, *item.thread));
    return known ? *known : find(item, entry);
  }
  // Without what is inlined there.
  Found of_frame_alone(const session::Frame& frame, Address address) {
    return of_frame(frame, address, Scope::FrameAlone);
  }

 private:
  enum class Scope : uint8_t { FrameAlone = 1, FrameAloneAtCall, FrameAtAddress, FrameAtCall, Function };
  // An address in a space, or a pointer in a Scope. The cache keeps the scope, which is never 0, beside the frame.
  struct Scoped {
    uint64_t word, scope;
  };

  static Scoped scoped(const session::StackAddress& entry, const session::Thread& thread) {
    const session::AddressInSpace key = entry.key_in(thread);
    return {raw(key.address), key.space};
  }
  static SharedCache::Key cache_key_of(Scoped key) { return {HashIndex::mix(key.scope, key.word), key.word}; }
  static std::optional<Found> recall(const SharedCache& cache, Scoped key) {
    const std::optional<uint64_t> value = cache.find(cache_key_of(key));
    if (!value || *value >> 32 != key.scope) return std::nullopt;
    return Found{static_cast<uint32_t>(*value) >> 1, (*value & 1) != 0};
  }
  static void remember(SharedCache& cache, Scoped key, Found found);

  Found find(const session::Item& item, const session::StackAddress& entry);
  Found of_location(const session::Location& location, Address address);
  Found of_frame(const session::Frame& frame, Address address, Scope scope);
  uint32_t number_of_levels();

  session::Resolver& resolver_;
  Labelling labelling_;
  SharedFrames& frames_;
  bool inlined_;
  std::vector<uint32_t> levels_;
};

}  // namespace perfly::profile
