// One worker's shortcut from an address in a space to whatever it made of that address. Each key has one slot, so a
// look-up is a single miss in the processor's cache, and a new key replaces the one that was there. It starts
// small and grows with use, since clearing large tables would be most of the work of a worker that gets few samples.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "base/prefetch.h"
#include "base/types.h"
#include "base/zeroed_array.h"

namespace perfly::session {

struct AddressInSpace {
  Address address;
  uint64_t space;  // never 0, and equal only where addresses mean the same
};

template <class Value, unsigned kMostSlotBits>
class AddressCache {
 public:
  void prefetch(AddressInSpace key) const { prefetch_line(&slot_of(key)); }

  // Null if not known. The value lasts until the next `store`.
  const Value* find(AddressInSpace key) const {
    const Slot& slot = slot_of(key);
    return slot.address == key.address && slot.space == key.space ? &slot.value : nullptr;
  }
  void store(AddressInSpace key, const Value& value) {
    if (++stores_ > slot_count() / 2 && slot_count() < size_t{1} << kMostSlotBits) grow();
    slot_of(key) = {key.address, key.space, value};
  }
  void clear() { std::fill_n(&slots_[0], slot_count(), Slot{}); }

 private:
  struct Slot {
    Address address;
    uint64_t space;
    Value value;
  };

  size_t slot_count() const { return size_t{1} << (64 - shift_); }
  Slot& slot_of(AddressInSpace key) const {
    return slots_[(raw(key.address) + (key.space << 24)) * 0x9e3779b97f4a7c15 >> shift_];
  }
  [[gnu::noinline]] void grow() {
    const size_t old_count = slot_count();
    shift_ -= kGrowthBits;
    const ZeroedArray<Slot> old = std::exchange(slots_, ZeroedArray<Slot>(slot_count()));
    for (const Slot& slot : std::span(&old[0], old_count)) {
      if (slot.space != 0) slot_of({slot.address, slot.space}) = slot;
    }
  }

  static constexpr unsigned kGrowthBits = 2;
  unsigned shift_ = 64 - kMostSlotBits + 3 * kGrowthBits;
  ZeroedArray<Slot> slots_{slot_count()};
  size_t stores_ = 0;
};

}  // namespace perfly::session
