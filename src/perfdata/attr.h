// perf_event_attr in host byte order, laid out as the kernel's so that it can be handed to perf_event_open.
// The flags are one word, since the order of C bit fields depends on the writer.
#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "base/types.h"

namespace perfly::perfdata {

// Values of Attr::type. Dynamic PMUs have higher ones.
namespace event_type {
inline constexpr uint32_t kHardware = 0, kSoftware = 1, kTracepoint = 2, kCache = 3, kRaw = 4, kBreakpoint = 5;
}

// Bits of Attr::sample_type.
namespace sample_bit {
inline constexpr uint64_t kIp = 1 << 0, kTid = 1 << 1, kTime = 1 << 2, kAddr = 1 << 3, kRead = 1 << 4,
                          kCallchain = 1 << 5, kId = 1 << 6, kCpu = 1 << 7, kPeriod = 1 << 8, kStreamId = 1 << 9,
                          kRaw = 1 << 10, kBranchStack = 1 << 11, kRegsUser = 1 << 12, kStackUser = 1 << 13,
                          kWeight = 1 << 14, kDataSrc = 1 << 15, kIdentifier = 1 << 16, kTransaction = 1 << 17,
                          kRegsIntr = 1 << 18, kPhysAddr = 1 << 19, kAux = 1 << 20, kCgroup = 1 << 21,
                          kDataPageSize = 1 << 22, kCodePageSize = 1 << 23, kWeightStruct = 1 << 24,
                          kAllKnown = (1 << 25) - 1;
}

// Bits of Attr::read_format.
namespace read_bit {
inline constexpr uint64_t kTimeEnabled = 1, kTimeRunning = 2, kId = 4, kGroup = 8, kLost = 16, kAllKnown = 31;
}

// Bits of Attr::branch_sample_type.
namespace branch_bit {
inline constexpr uint64_t kUser = 1 << 0, kKernel = 1 << 1, kHypervisor = 1 << 2, kAny = 1 << 3, kAnyCall = 1 << 4,
                          kAnyReturn = 1 << 5, kIndirectCall = 1 << 6, kAbortTx = 1 << 7, kInTx = 1 << 8,
                          kNoTx = 1 << 9, kConditional = 1 << 10, kCallStack = 1 << 11, kIndirectJump = 1 << 12,
                          kCall = 1 << 13, kNoFlags = 1 << 14, kNoCycles = 1 << 15, kTypeSave = 1 << 16,
                          kHardwareIndex = 1 << 17, kPrivilegeSave = 1 << 18, kCounters = 1 << 19;
}

// Positions in Attr::flags. precise_ip takes 15 and 16.
enum class AttrFlag {
  Disabled,
  Inherit,
  Pinned,
  Exclusive,
  ExcludeUser,
  ExcludeKernel,
  ExcludeHypervisor,
  ExcludeIdle,
  Mmap,
  Comm,
  Freq,
  InheritStat,
  EnableOnExec,
  Task,
  Watermark,
  MmapData = 17,
  SampleIdAll,
  ExcludeHost,
  ExcludeGuest,
  ExcludeCallchainKernel,
  ExcludeCallchainUser,
  Mmap2,
  CommExec,
  UseClockid,
  ContextSwitch,
  WriteBackward,
  Namespaces,
  Ksymbol,
  BpfEvent,
  AuxOutput,
  Cgroup,
  TextPoke,
  BuildId,
  InheritThread,
  RemoveOnExec,
  Sigtrap,
  DeferCallchain,
  DeferOutput,
};

struct Attr {
  uint32_t type = 0;
  uint32_t size = 0;
  uint64_t config = 0;
  uint64_t sample_period = 0;  // a frequency, with AttrFlag::Freq
  uint64_t sample_type = 0;
  uint64_t read_format = 0;
  uint64_t flags = 0;
  uint32_t wakeup_events = 0;  // bytes, with AttrFlag::Watermark
  uint32_t bp_type = 0;
  uint64_t config1 = 0;  // also bp_addr, kprobe_func and uprobe_path
  uint64_t config2 = 0;  // also bp_len, kprobe_addr and probe_offset
  uint64_t branch_sample_type = 0;
  uint64_t sample_regs_user = 0;
  uint32_t sample_stack_user = 0;
  int32_t clockid = 0;
  uint64_t sample_regs_intr = 0;
  uint32_t aux_watermark = 0;
  uint16_t sample_max_stack = 0;
  uint16_t reserved = 0;
  uint32_t aux_sample_size = 0;
  uint32_t aux_action = 0;
  uint64_t sig_data = 0;
  uint64_t config3 = 0;
  uint64_t config4 = 0;

  bool has(AttrFlag flag) const { return (flags >> raw(flag) & 1) != 0; }
  void set(AttrFlag flag, bool on = true) {
    flags = (flags & ~(uint64_t{1} << raw(flag))) | static_cast<uint64_t>(on) << raw(flag);
  }
  unsigned precise_ip() const { return flags >> 15 & 3; }
  void set_precise_ip(unsigned level) { flags = (flags & ~(uint64_t{3} << 15)) | uint64_t{level & 3} << 15; }
  // Whether samples carry any of these sample_bit values.
  bool samples(uint64_t bits) const { return (sample_type & bits) != 0; }
};
static_assert(sizeof(Attr) == 144);

// Reads an attr of any length: a short one is extended with zeros, and the unknown end of a long one is ignored.
Attr parse_attr(Bytes bytes, ByteOrder order);

}  // namespace perfly::perfdata
