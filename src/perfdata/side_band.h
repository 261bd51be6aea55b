// The kernel's records other than samples. Parsing one that is too short throws a Format error.
#pragma once

#include <string_view>

#include "base/build_id.h"
#include "perfdata/sample.h"

namespace perfly::perfdata {

// Who wrote a record, when and where. What its event does not record keeps these values.
struct Trailer {
  Pid pid = Pid::None;
  Tid tid = Tid::None;
  uint64_t time = 0;
  uint64_t id = 0;
  int32_t cpu = -1;
};
Trailer parse_trailer(const Record& record, const Event& event);

// MMAP and MMAP2.
struct MmapRecord {
  Pid pid;
  Tid tid;
  Address start;
  uint64_t length;
  uint64_t page_offset;
  uint32_t major = 0, minor = 0;
  uint64_t inode = 0, inode_generation = 0;
  BuildId build_id;
  uint32_t protection = 0, flags = 0;  // MMAP2 only
  bool executable;
  std::string_view path;
};
MmapRecord parse_mmap(const Record& record);

struct CommRecord {
  Pid pid;
  Tid tid;
  std::string_view name;
  bool is_exec;
};
CommRecord parse_comm(const Record& record);

// FORK and EXIT.
struct TaskRecord {
  Pid pid;
  Pid parent_pid;
  Tid tid;
  Tid parent_tid;
  uint64_t time;
};
TaskRecord parse_task(const Record& record);

// LOST, which counts records of any type, and LOST_SAMPLES.
struct LostRecord {
  uint64_t id;  // LOST only
  uint64_t count;
};
LostRecord parse_lost(const Record& record);

// SWITCH and SWITCH_CPU_WIDE.
struct SwitchRecord {
  bool is_out;
  bool preempted;
  Pid other_pid = Pid::None;  // SWITCH_CPU_WIDE only
  Tid other_tid = Tid::None;
};
SwitchRecord parse_switch(const Record& record);

struct KsymbolRecord {
  Address start;
  uint32_t length;
  uint16_t kind;  // 1 for a BPF program, 2 for out-of-line kernel code
  uint16_t flags;
  std::string_view name;

  bool is_removal() const { return (flags & 1) != 0; }
};
KsymbolRecord parse_ksymbol(const Record& record);

struct DeferredChainRecord {
  uint64_t cookie;
  U64Array chain;
};
DeferredChainRecord parse_deferred_chain(const Record& record);

}  // namespace perfly::perfdata
