// A record as it lies in a recording: a type, flags, and bytes in the writer's order that nobody has parsed yet.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/cursor.h"

namespace perfly::perfdata {

enum class RecordType : uint32_t {
  Mmap = 1,
  Lost,
  Comm,
  Exit,
  Throttle,
  Unthrottle,
  Fork,
  Read,
  Sample,
  Mmap2,
  Aux,
  ItraceStart,
  LostSamples,
  Switch,
  SwitchCpuWide,
  Namespaces,
  Ksymbol,
  BpfEvent,
  Cgroup,
  TextPoke,
  AuxOutputHwId,
  CallchainDeferred,

  // Written by the recorder, not by the kernel. They have no trailer.
  HeaderAttr = 64,
  HeaderEventType,
  HeaderTracingData,
  HeaderBuildId,
  FinishedRound,
  IdIndex,
  AuxtraceInfo,
  Auxtrace,
  AuxtraceError,
  ThreadMap,
  CpuMap,
  StatConfig,
  Stat,
  StatRound,
  EventUpdate,
  TimeConv,
  HeaderFeature,
  Compressed,
  FinishedInit,
  Compressed2,
  BpfMetadata,
  SchedstatCpu,
  SchedstatDomain,

  SimpleperfKernelSymbols = 32769,
  SimpleperfDso,
  SimpleperfSymbol,
  SimpleperfSplit,
  SimpleperfSplitEnd,
  SimpleperfEventId,
  SimpleperfCallchain,
  SimpleperfUnwindingResult,
  SimpleperfTracingData,
  SimpleperfDebug,
};

constexpr bool is_kernel_record(RecordType type) { return type < RecordType::HeaderAttr; }
// "MMAP2", as perf spells it. Empty for an unknown type.
std::string_view record_type_name(RecordType type);

enum class CpuMode : uint8_t { Unknown, Kernel, User, Hypervisor, GuestKernel, GuestUser };
constexpr bool is_guests(CpuMode mode) { return mode == CpuMode::GuestKernel || mode == CpuMode::GuestUser; }

// Bits of Record::misc. Their meaning depends on the type.
namespace misc_bit {
inline constexpr uint16_t kCpuModeMask = 7, kMapParseTimeout = 1 << 12, kMmapData = 1 << 13, kCommExec = 1 << 13,
                          kForkSynthesized = 1 << 13, kSwitchOut = 1 << 13, kExactIp = 1 << 14,
                          kSwitchOutPreempt = 1 << 14, kMmapBuildId = 1 << 14, kBuildIdSize = 1 << 15;
}

inline constexpr size_t kRecordHeaderSize = 8;

struct Record {
  const uint8_t* data = nullptr;  // the header
  uint32_t size = 0;              // the header included
  RecordType type{};
  uint16_t misc = 0;
  ByteOrder order = kHostOrder;

  // The header must be there; whether `size` bytes are is for the caller to check.
  static Record at(const uint8_t* data, ByteOrder order) {
    return {data, load<uint16_t>(data + 6, order), RecordType{load<uint32_t>(data, order)},
            load<uint16_t>(data + 4, order), order};
  }

  CpuMode cpu_mode() const { return static_cast<CpuMode>(misc & misc_bit::kCpuModeMask); }
  // As a sample with a stack copy is.
  bool is_long() const { return size > 2048; }
  Bytes bytes() const { return {data, size}; }
  Cursor body() const { return {bytes().subspan(kRecordHeaderSize), order}; }
};

}  // namespace perfly::perfdata
