#include "itrace/spe/memory_source.h"

#include <linux/perf_event.h>

#include <algorithm>

#include "base/text.h"

namespace perfly::itrace::spe {
namespace {

constexpr uint64_t kLoadOp = PERF_MEM_S(OP, LOAD), kStoreOp = PERF_MEM_S(OP, STORE);
constexpr uint64_t kNoLevel = PERF_MEM_S(LVL, NA), kLevelHit = PERF_MEM_S(LVL, HIT), kLevelMiss = PERF_MEM_S(LVL, MISS);
constexpr uint64_t kInL1 = PERF_MEM_S(LVL, L1), kInL2 = PERF_MEM_S(LVL, L2), kInL3 = PERF_MEM_S(LVL, L3);
constexpr uint64_t kInLocalRam = PERF_MEM_S(LVL, LOC_RAM), kIsRemote = PERF_MEM_S(REMOTE, REMOTE);
constexpr uint64_t kSnoopUnknown = PERF_MEM_S(SNOOP, NA), kNoSnoop = PERF_MEM_S(SNOOP, NONE);
constexpr uint64_t kSnoopHit = PERF_MEM_S(SNOOP, HIT), kSnoopPeer = PERF_MEM_S(SNOOPX, PEER);
constexpr uint64_t kTlbHit = PERF_MEM_S(TLB, HIT), kTlbMiss = PERF_MEM_S(TLB, MISS), kTlbWalker = PERF_MEM_S(TLB, WK);
constexpr uint64_t kRamLevel = PERF_MEM_S(LVLNUM, RAM), kUnknownLevel = PERF_MEM_S(LVLNUM, NA);
constexpr uint64_t level_number(uint64_t number) { return number << PERF_MEM_LVLNUM_SHIFT; }

// By the source packet. A cache of another core or cluster is a peer.
constexpr std::pair<uint64_t, uint64_t> kNeoverseSources[] = {
    {0, kLevelHit | kInL1 | level_number(1) | kNoSnoop},      // the core's L1
    {8, kLevelHit | kInL2 | level_number(2) | kNoSnoop},      // its L2
    {9, kLevelHit | kInL2 | level_number(2) | kSnoopPeer},    // another core
    {10, kLevelHit | kInL3 | level_number(3) | kSnoopPeer},   // the cluster's cache
    {11, kLevelHit | kInL3 | level_number(3) | kSnoopHit},    // the system's cache
    {12, kLevelHit | kInL3 | level_number(3) | kSnoopPeer},   // another cluster
    {13, kNoLevel | kUnknownLevel | kIsRemote | kSnoopPeer},  // another chip
    {14, kLevelHit | kInLocalRam | kRamLevel | kNoSnoop}};

SourceEncoding encoding_of(uint64_t midr) {
  // Each is the implementer's byte and the part's three digits.
  constexpr uint64_t kCores[] = {0x41'd0c, 0x41'd49, 0x41'd40, 0x41'd4f, 0x41'd84,  // Neoverse N1, N2, V1, V2, V3
                                 0x41'd44, 0x41'd4c, 0x41'd4e, 0x41'd82, 0x41'd85,  // Cortex-X1, X1C, X3, X4, X925
                                 0x41'd4b, 0x41'd4d, 0x41'd81, 0x41'd89, 0x41'd87,  // A78C, A715, A720, A720AE, A725
                                 0x6d'd49, 0x4e'010};                               // Cobalt 100, NVIDIA's Olympus
  const uint64_t implementer = midr >> 24 & 0xff, part = midr >> 4 & 0xfff;
  const bool is_known = std::ranges::count(kCores, implementer << 12 | part) > 0;
  return is_known ? SourceEncoding::Neoverse : SourceEncoding::Unknown;
}

uint64_t level_by_source(uint64_t source) {
  for (const auto& [number, level] : kNeoverseSources) {
    if (number == source) return level;
  }
  return 0;
}

uint64_t level_by_events(uint64_t events) {
  using namespace event_bit;
  const uint64_t remote = (events & kRemote) != 0 ? kIsRemote : 0;
  if ((events & (kLastLevelAccess | kLastLevelMiss)) != 0)
    return remote | kInL3 | ((events & kLastLevelMiss) != 0 ? kLevelMiss : kLevelHit);
  if ((events & (kL1Access | kL1Refill)) != 0)
    return remote | kInL1 | ((events & kL1Refill) != 0 ? kLevelMiss : kLevelHit);
  return remote;
}

}  // namespace

// Version 1 is two words. Later ones have a head, and then a part for each CPU:
//
//     version, words of the head, PMU, CPUs        magic, CPU, words that follow, MIDR, ...
CoreEncodings::CoreEncodings(const perfdata::TraceInfo& info, const perfdata::Header& header) {
  constexpr uint64_t kCpuMagic = 0x1010101010101010;
  const size_t size = info.words.size();
  for (uint64_t at = size > 2 ? info.word(1) : size; info.word(at) == kCpuMagic && info.word(at + 2) < size;
       at += 3 + info.word(at + 2)) {
    by_cpu_[info.word(at + 1)] = encoding_of(info.word(at + 2) > 0 ? info.word(at + 3) : 0);
  }
  if (by_cpu_.empty()) {
    common_ = encoding_of(parse_unsigned(header.machine.cpu_id, 16).value_or(0));
  } else if (std::ranges::all_of(by_cpu_, [&](const auto& cpu) { return cpu.second == by_cpu_.begin()->second; })) {
    common_ = by_cpu_.begin()->second;
  }
}

SourceEncoding CoreEncodings::of(int32_t cpu) const {
  const auto found = by_cpu_.find(cpu);
  return found != by_cpu_.end() ? found->second : common_;
}

uint64_t data_source_of(const Operation& operation, SourceEncoding encoding) {
  if (!operation.accesses_memory()) return 0;
  const bool stores = operation.kind == Operation::Kind::Store;
  uint64_t word = stores ? kStoreOp : kLoadOp;
  if (encoding == SourceEncoding::Neoverse && stores) {
    word |= kNoLevel | kUnknownLevel | kSnoopUnknown;  // these cores do not follow a store into the caches
  } else {
    word |= encoding == SourceEncoding::Neoverse && operation.source ? level_by_source(*operation.source)
                                                                     : level_by_events(operation.events);
  }
  if ((operation.events & (event_bit::kTlbAccess | event_bit::kTlbWalk)) != 0)
    word |= kTlbWalker | ((operation.events & event_bit::kTlbWalk) != 0 ? kTlbMiss : kTlbHit);
  return word;
}

}  // namespace perfly::itrace::spe
