// Records in time order, each with its thread as it was then. A batch keeps alive all that its items point to.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "base/prefetch.h"
#include "perfdata/block.h"
#include "perfdata/sample.h"
#include "session/made_sample.h"
#include "session/slots.h"
#include "session/thread.h"

namespace perfly::session {

struct Item {
  perfdata::Record record;
  const perfdata::Event* event;  // null only for records that are not the kernel's
  // For COMM, MMAP, FORK and EXIT, the thread that they are about, with the record applied. Null when `event` is.
  const Thread* thread;
  uint64_t time;           // 0 if unknown
  const MadeSample* made;  // if set, the sample's values, and the record is no more than their origin

  bool is_sample() const { return record.type == perfdata::RecordType::Sample; }
  // The event whose sample_type says what the sample has.
  const perfdata::Event& layout_event() const { return made != nullptr ? *made->layout : *event; }
};

struct Batch {
  std::vector<Item> items;
  uint64_t serial = 0;  // from 1
  std::vector<std::shared_ptr<perfdata::Block>> blocks;
  std::vector<std::shared_ptr<const Thread>> threads;
  std::deque<MadeSample> made;
  mutable Slots slots;  // they stay when the batch is used again, so their memory can be too

  // Appends a sample of `event` that has no record.
  void emit(const perfdata::Event& event, MadeSample sample) {
    static constexpr uint8_t kNoRecord[128] = {};  // as long as what is prefetched of any record
    const MadeSample& kept = made.emplace_back(std::move(sample));
    const perfdata::Record record{kNoRecord, perfdata::kRecordHeaderSize, perfdata::RecordType::Sample,
                                  kept.values.misc};
    items.push_back({record, &event, kept.thread.get(), kept.values.time, &kept});
  }

  // A stage's results for the workers.
  template <class T>
  T& attach() {
    return slots.get_or_make<T>();
  }
  template <class T>
  const T& attached() const {
    return slots.get<T>();
  }
  // What the batch's worker leaves for Plan::collect.
  template <class T>
  T& found() const {
    return slots.get_or_make<T>();
  }

  // Records were last touched long ago, so a loop over the items should call one of these for each.
  void prefetch_after(const Item& item) const {
    constexpr ptrdiff_t kAhead = 12;
    if (items.data() + items.size() - &item <= kAhead) return;
    prefetch_line(&item + 3 * kAhead);
    const perfdata::Record& record = (&item)[kAhead].record;
    prefetch_line(record.data);
    prefetch_line(record.data + 64);
    if (record.size <= 128) return prefetch_line(record.data + record.size - 1);
    for (size_t offset = 128; offset < 384; offset += 64) prefetch_line(record.data + offset);
    if (record.is_long()) prefetch_stack_copy((&item)[1].record, record);
  }
  // Unwinding waits for each return address in turn. A copy's length comes after it.
  static void prefetch_stack_copy(const perfdata::Record& next, const perfdata::Record& later) {
    for (size_t offset = 384; offset < std::min<size_t>(next.size, 2560); offset += 64)
      prefetch_line(next.data + offset);
    prefetch_line(later.data + later.size - 1);
  }
  // For a loop that reads only the heads of samples, and takes too little time to hide the wait at the usual distance.
  void prefetch_head_after(const Item& item) const {
    constexpr ptrdiff_t kAhead = 32;
    if (items.data() + items.size() - &item <= kAhead) return;
    prefetch_line(&item + 2 * kAhead);
    const uint8_t* data = (&item)[kAhead].record.data;
    prefetch_line(data + 8);
    prefetch_line(data + 47);
  }

  // Where in its file an item's record is; 0 if it has none.
  uint64_t offset_of(const Item& item) const {
    for (const auto& block : blocks) {
      if (block->contains(item.record.data)) return block->offset_of(item.record.data);
    }
    return 0;
  }
};

// Sets the fields of a sample whose place is fixed, `ip` to `mode`. This cannot fail.
inline void decode_head(const Item& item, perfdata::Sample& sample) {
  if (item.made == nullptr) [[likely]]
    return perfdata::decode_sample_head(item.record, *item.event, sample);
  sample = item.made->values;
}

// Sets the other fields. False for a malformed sample.
[[nodiscard]] inline bool decode_tail(const Item& item, perfdata::Sample& sample) {
  if (item.made == nullptr) [[likely]]
    return perfdata::decode_sample_tail(item.record, *item.event, sample);
  sample = item.made->values;
  return true;
}

// The item's values, to change and emit. They point into its batch until they are detached. Nothing if it is malformed.
inline std::optional<MadeSample> remake(const Item& item) {
  MadeSample sample(item.layout_event(), item.thread->shared_from_this());
  decode_head(item, sample.values);
  if (!decode_tail(item, sample.values)) return std::nullopt;
  if (item.made != nullptr) sample.declared = item.made->declared;
  return sample;
}

}  // namespace perfly::session
