// The records CPU_MAP and THREAD_MAP, which say where the events were opened. Parsing one that is too short throws a
// Format error.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/types.h"
#include "perfdata/writer/encoder.h"

namespace perfly::perfdata {

struct MappedThread {
  Tid tid;  // None stands for all
  std::string name;
};

// -1 stands for any CPU.
std::vector<int> parse_cpu_map(const Record& record);
std::vector<MappedThread> parse_thread_map(const Record& record);

void encode_cpu_map(std::span<const int> cpus, Encoder& out);
// False if there are too many for a record.
bool encode_thread_map(std::span<const MappedThread> threads, Encoder& out);

}  // namespace perfly::perfdata
