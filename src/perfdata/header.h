// All that a recording says about itself, whether in a file's header or in the first records of a stream.
#pragma once

#include <bitset>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/arch.h"
#include "base/build_id.h"
#include "perfdata/event_list.h"
#include "perfdata/machine.h"

namespace perfly::tracepoint {
class TracingData;
}

namespace perfly::perfdata {

enum class Feature : uint8_t {
  TracingData = 1,
  BuildId,
  Hostname,
  OsRelease,
  Version,
  Arch,
  CpuCount,
  CpuDescription,
  CpuId,
  TotalMemory,
  CommandLine,
  EventDescription,
  CpuTopology,
  NumaTopology,
  BranchStack,
  PmuMappings,
  GroupDescription,
  Auxtrace,
  Stat,
  Cache,
  SampleTime,
  MemoryTopology,
  ClockId,
  DirectoryFormat,
  BpfProgramInfo,
  BpfBtf,
  Compressed,
  CpuPmuCapabilities,
  ClockData,
  HybridTopology,
  PmuCapabilities,
  CpuDomainInfo,
  ElfMachine,
  CacheLineSize,
  SimpleperfFiles = 128,
  SimpleperfMetaInfo,
  SimpleperfFiles2 = 132,
  HiperfFiles = 192,
};

enum class Dialect { Perf, Simpleperf, Hiperf };

struct BuildIdEntry {
  std::string path;
  BuildId id;
  Pid pid;  // of a guest machine; otherwise -1 or 0
  CpuMode mode;
};

// The symbols of one object, which simpleperf and hiperf store in the recording.
struct EmbeddedTable {
  enum class Kind : uint32_t { Kernel, Module, Elf, Dex, Other };
  struct Symbol {
    uint64_t address;
    uint64_t size;
    std::string name;
  };
  std::string path;
  Kind kind = Kind::Other;
  uint64_t base_address = 0;                 // of the first executable segment
  std::optional<uint64_t> base_file_offset;  // of the same; old recordings lack it
  std::vector<Symbol> symbols;
};

// One instant, by the samples' clock and by the calendar.
struct ClockReference {
  uint32_t clock_id;
  uint64_t wall_nanoseconds, clock_nanoseconds;
};

struct Compression {
  uint32_t type = 0, level = 0, ratio = 0;
};

struct BpfProgram {
  uint32_t id;
  std::string name;
};

struct Header {
  ByteOrder order = kHostOrder;
  Dialect dialect = Dialect::Perf;
  bool is_pipe = false;
  unsigned version = 1;  // 0 for the PERFFILE magic
  uint64_t data_offset = 0, data_size = 0;
  int64_t modified_time = 0;  // of the file, in seconds
  std::bitset<256> features;

  EventList events;
  Arch arch = Arch::Unknown;
  Machine machine;
  std::string recorder_version;
  std::vector<std::string> command_line;
  std::vector<BuildIdEntry> build_ids;
  std::shared_ptr<const tracepoint::TracingData> tracing;  // never null once the recording is open
  uint64_t first_sample_time = 0, last_sample_time = 0;
  uint64_t clock_resolution = 0;
  std::optional<ClockReference> clock_reference;
  uint64_t directory_version = 0;
  Compression compression;
  std::vector<BpfProgram> bpf_programs;
  std::vector<uint32_t> btf_ids;

  std::vector<EmbeddedTable> embedded_tables;
  std::string embedded_kallsyms;
  std::map<std::string, std::string> meta_info;  // simpleperf's

  bool has(Feature feature) const { return features[raw(feature)]; }
  // Whether any event's samples carry any of these sample_bit values.
  bool samples(uint64_t bits) const {
    return std::any_of(events.begin(), events.end(), [bits](const Event& event) { return event.attr.samples(bits); });
  }
};

}  // namespace perfly::perfdata
