#include "profile/c2c/access_kind.h"

#include <linux/perf_event.h>

#include <bit>

#include "perfdata/data_source.h"

namespace perfly::profile {
namespace {

namespace source_part = perfdata::data_source;

enum class MemoryLevel { Unknown, FillBuffer, L1, L2, Llc, RemoteCache, LocalDram, RemoteDram, Io, Uncached };

struct DataSource {
  explicit DataSource(uint64_t word)
      : operation(source_part::kOperation.in(word)),
        levels(source_part::kLevelBits.in(word)),
        snoop(source_part::kSnoop.in(word)),
        level_number(source_part::kLevelNumber.in(word)),
        blocked(source_part::kBlocked.in(word)),
        is_locked((source_part::kLock.in(word)&PERF_MEM_LOCK_LOCKED) != 0),
        is_peers((source_part::kMoreSnoop.in(word)&PERF_MEM_SNOOPX_PEER) != 0),
        is_other_cores(source_part::kHops.in(word) == PERF_MEM_HOPS_0),
        is_remote(source_part::kRemote.in(word) != 0 && !is_other_cores) {}

  unsigned operation, levels, snoop, level_number, blocked;
  bool is_locked, is_peers;
  bool is_other_cores;  // on the same node, though the kernel calls that remote too
  bool is_remote;
};

MemoryLevel level_by_number(const DataSource& source) {
  // Some of these are newer than the kernel's header may be.
  enum : uint8_t {
    kL1 = 1,
    kL2,
    kL3,
    kL4,
    kL2Buffer,
    kMemorySide,
    kUncached = 8,
    kCxl,
    kIo,
    kAnyCache,
    kFillBuffer,
    kRam,
    kPmem
  };
  const MemoryLevel cache = source.is_remote ? MemoryLevel::RemoteCache : MemoryLevel::Llc;
  const bool is_own = !source.is_remote && !source.is_other_cores;
  switch (source.level_number) {
    case kL1:
      return is_own ? MemoryLevel::L1 : cache;
    case kL2:
    case kL2Buffer:
      return is_own ? MemoryLevel::L2 : cache;
    case kL3:
    case kL4:
    case kMemorySide:
    case kAnyCache:
      return cache;
    case kFillBuffer:
      return MemoryLevel::FillBuffer;
    case kRam:
    case kPmem:
    case kCxl:
      return source.is_remote ? MemoryLevel::RemoteDram : MemoryLevel::LocalDram;
    case kIo:
      return MemoryLevel::Io;
    case kUncached:
      return MemoryLevel::Uncached;
    default:
      // Arm's cores know no more of another chip's answer than that a peer gave it.
      return source.is_remote && source.is_peers ? MemoryLevel::RemoteCache : MemoryLevel::Unknown;
  }
}

// A sample may name several levels, and in both encodings. It counts once, for the nearest.
MemoryLevel level_of_access(const DataSource& source) {
  const std::pair<unsigned, MemoryLevel> by_bit[] = {
      {PERF_MEM_LVL_L1, MemoryLevel::L1},
      {PERF_MEM_LVL_LFB, MemoryLevel::FillBuffer},
      {PERF_MEM_LVL_L2, MemoryLevel::L2},
      {PERF_MEM_LVL_L3, source.is_remote ? MemoryLevel::RemoteCache : MemoryLevel::Llc},
      {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, MemoryLevel::RemoteCache},
      {PERF_MEM_LVL_LOC_RAM, source.is_remote ? MemoryLevel::RemoteDram : MemoryLevel::LocalDram},
      {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, MemoryLevel::RemoteDram},
      {PERF_MEM_LVL_IO, MemoryLevel::Io},
      {PERF_MEM_LVL_UNC, MemoryLevel::Uncached}};
  for (const auto& [bits, level] : by_bit) {
    if ((source.levels & bits) != 0) return level;
  }
  return level_by_number(source);
}

void classify_load(const DataSource& source, AccessKind& kind) {
  using enum AccessCount;
  if ((source.blocked & PERF_MEM_BLK_DATA) != 0) kind.add(BlockedByData);
  if ((source.blocked & PERF_MEM_BLK_ADDR) != 0) kind.add(BlockedByAddress);
  // The number alone says where the data was found.
  const bool is_hit = (source.levels & PERF_MEM_LVL_HIT) != 0 || (source.levels & ~PERF_MEM_LVL_NA) == 0;
  if (!is_hit && (source.levels & PERF_MEM_LVL_MISS) != 0) kind.add(MissedLoads);
  if (!is_hit) return;

  const bool was_modified = (source.snoop & PERF_MEM_SNOOP_HITM) != 0;
  switch (const MemoryLevel level = level_of_access(source)) {
    case MemoryLevel::FillBuffer:
      return kind.add(FillBufferHits);
    case MemoryLevel::L1:
      return kind.add(L1Hits);
    case MemoryLevel::L2:
    case MemoryLevel::Llc:
      if (source.is_peers) kind.add(LocalPeer);
      return kind.add(level == MemoryLevel::L2 ? L2Hits : was_modified ? LocalHitm : LlcHits);
    case MemoryLevel::RemoteCache:
      if (source.is_peers) kind.add(RemotePeer);
      return kind.add(was_modified ? RemoteHitm : RemoteHits);
    case MemoryLevel::LocalDram:
    case MemoryLevel::RemoteDram:
      kind.add((source.snoop & PERF_MEM_SNOOP_HIT) != 0 ? Shared : Exclusive);
      return kind.add(level == MemoryLevel::LocalDram ? LocalDram : RemoteDram);
    case MemoryLevel::Io:
      return kind.add(IoLoads);
    case MemoryLevel::Uncached:
      return kind.add(UncachedLoads);
    case MemoryLevel::Unknown:
      return;
  }
}

void classify_store(const DataSource& source, AccessKind& kind) {
  using enum AccessCount;
  const MemoryLevel level = level_of_access(source);
  const bool is_hit = (source.levels & PERF_MEM_LVL_HIT) != 0;
  if (is_hit && level == MemoryLevel::Uncached) kind.add(UncachedStores);
  if (is_hit && level == MemoryLevel::L1) kind.add(StoreL1Hits);
  if ((source.levels & PERF_MEM_LVL_MISS) != 0 && level == MemoryLevel::L1) kind.add(StoreL1Misses);
  if ((source.levels & PERF_MEM_LVL_NA) != 0) kind.add(StoresWithoutLevel);
}

}  // namespace

AccessKind classify_access(uint64_t data_source, bool has_address) {
  using enum AccessCount;
  const DataSource source(data_source);
  AccessKind kind;
  kind.add(Records);
  if (source.is_locked) kind.add(Locked);
  if ((source.operation & PERF_MEM_OP_LOAD) != 0) {
    kind.add(Loads);
    has_address ? classify_load(source, kind) : kind.add(LoadsWithoutAddress);
  } else if ((source.operation & PERF_MEM_OP_STORE) != 0) {
    kind.add(Stores);
    has_address ? classify_store(source, kind) : kind.add(StoresWithoutAddress);
  } else {
    kind.add(Unparsed);
  }
  return kind;
}

void AccessCounts::add(AccessKind kind, uint64_t samples) {
  for (uint32_t bits = kind.bits; bits != 0; bits &= bits - 1) counts_[std::countr_zero(bits)] += samples;
}

void AccessCounts::operator+=(const AccessCounts& other) {
  for (size_t at = 0; at < counts_.size(); ++at) counts_[at] += other.counts_[at];
}

}  // namespace perfly::profile
