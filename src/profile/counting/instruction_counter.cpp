#include "profile/counting/instruction_counter.h"

namespace perfly::profile {

[[gnu::noinline]] InstructionKey InstructionCounter::locate_slowly(const session::Item& item, perfdata::CpuMode mode,
                                                                   Address address, RecentMapping& recent) {
  const session::Mapping* mapping = session::Resolver::mapping(*item.thread, mode, address);
  if (mapping == nullptr || (item.thread->space.jit_dump() != nullptr && mode == perfdata::CpuMode::User &&
                             mapping->object->kind() != symbols::ObjectKind::File)) {
    const session::Frame& frame = resolver_.frame(item, mode, address);
    return {frame.object(), frame.offset()};
  }
  const FileOffset offset = mapping->offset_of(address);
  uint64_t start = raw(mapping->start);
  uint64_t end = raw(mapping->end);
  if (mapping == &item.thread->kernel->image) {  // its range may have modules within it
    const session::Mapping* module = item.thread->kernel->extensions.last_starting_by(Address{end - 1});
    if (module != nullptr && module->end > mapping->start) end = (start = raw(address)) + 1;
  }
  recent = {session::Resolver::space_version(*item.thread, mode), start, end - start, raw(offset) - raw(address),
            mapping->object};
  return {mapping->object, offset};
}

void InstructionCounter::add(const session::Item& item, perfdata::CpuMode mode, Address address, uint32_t context,
                             uint64_t period, Sighting seen) {
  const uint64_t version = session::Resolver::space_version(*item.thread, mode);
  RecentMapping& recent = recent_mappings_[HashIndex::mix(version, raw(address) >> 17) >> 55];
  const symbols::Object* object = recent.object;
  FileOffset offset{raw(address) + recent.to_offset};
  if (recent.version != version || raw(address) - recent.start >= recent.size) {
    const InstructionKey found = locate_slowly(item, mode, address, recent);
    object = found.object;
    offset = found.offset;
  }
  Waiting& waiting = waiting_[next_waiting_++ % waiting_.size()];
  add_up(waiting);
  waiting.sum =
      &recent_sums_[HashIndex::mix(reinterpret_cast<uint64_t>(object) + context, raw(offset)) >> (64 - kRecentSumBits)];
  prefetch_to_write(waiting.sum);
  waiting.key.object = object;
  waiting.key.offset = offset;
  waiting.key.context = context;
  waiting.period = period;
  waiting.seen = seen;
}

inline void InstructionCounter::add_up(const Waiting& sample) {
  if (sample.sum == nullptr) return;
  if (InstructionKey& key = *sample.sum; key != sample.key) {
    hand_over(*sample.sum);
    key = sample.key;
  }
  *sample.sum += SampleSum::of_one(sample.period, sample.seen);
}

inline void InstructionCounter::hand_over(RecentSum& sum) {
  if (sum.weight.samples == 0) return;
  const uint64_t hash = HashIndex::mix(reinterpret_cast<uint64_t>(sum.object), sum.context);
  auto& queued = sums_.add(hash ^ raw(sum.offset) >> kNeighbourBits);
  queued.key = sum;
  queued.hash = HashIndex::mix(hash, raw(sum.offset));
  queued.sum = std::exchange<SampleSum>(sum, {});
  queued.place = nullptr;
}

void InstructionCounter::flush() {
  for (Waiting& sample : waiting_) add_up(std::exchange(sample, {}));
  for (RecentSum& sum : recent_sums_) hand_over(sum);
  sums_.flush();
}

}  // namespace perfly::profile
