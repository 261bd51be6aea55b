// What a recording that is being written says about itself, and the records that carry it in a stream.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/build_id.h"
#include "perfdata/attr.h"

namespace perfly::perfdata {

// Reads "PERFILE2" on a little-endian machine.
inline constexpr uint64_t kWrittenMagic = 0x32454c4946524550;

// The sections of the header that perfly writes, by their bit.
enum class Section : uint32_t {
  TracingData = 1,
  BuildIds = 2,
  Hostname = 3,
  OsRelease = 4,
  Version = 5,
  Arch = 6,
  CpuCount = 7,
  CpuDescription = 8,
  CpuId = 9,
  TotalMemory = 10,
  CommandLine = 11,
  EventNames = 12,
  BranchStack = 15,
  PmuMappings = 16,
  Groups = 17,
  SampleTime = 21,
  ClockResolution = 23,
  Compression = 27,
  ClockData = 29,
};

struct DescribedEvent {
  Attr attr;
  std::string name;
  std::vector<uint64_t> ids;
};

struct Description {
  std::vector<DescribedEvent> events;
  std::map<Section, std::string> sections;  // encoded; EventNames is made from `events`

  // The length at which all attrs are written: the shortest that holds them, since perf refuses longer ones than its
  // own.
  uint32_t attr_size() const;
};

struct IdentifiedBinary {
  std::string path;
  BuildId id;
  bool in_kernel = false;
};

std::string encode_attr(Attr attr, uint32_t size);
std::string encode_event_names(const Description& description);
std::string encode_build_ids(std::span<const IdentifiedBinary> binaries);

// Records that give the sections and the events' names.
std::string encode_header_records(const Description& description);
// All that comes before the first record of the kernel's in the pipe format.
std::string encode_pipe_header(const Description& description);
// Says that every buffer has been emptied once more.
std::string_view finished_round_record();

}  // namespace perfly::perfdata
