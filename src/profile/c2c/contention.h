// The cache lines that cores took from each other, as `perf c2c report` shows them, and what lies in each.
// It points into its query, which must outlive it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/c2c/access_kind.h"
#include "profile/report/report.h"

namespace perfly::profile {

// Which loads count as contention.
enum class ContentionMeasure { AllHitm, LocalHitm, RemoteHitm, Peer };
uint64_t contention_in(const AccessCounts& counts, ContentionMeasure measure);

// What tells the rows of one offset apart.
enum class AccessKey { Pid, Tid, Code, Object };

struct ContentionOptions {
  std::optional<ContentionMeasure> measure;  // Peer on arm64, and otherwise AllHitm
  std::vector<AccessKey> keys = {AccessKey::Code};
  bool double_lines = false;
  bool all_lines = false;    // those with under 0.1% of the contention too
  bool only_totals = false;  // no lines
  GraphOptions graph;
};

// The memory behind some accesses.
struct PhysicalPlaces {
  std::vector<int32_t> nodes;
  size_t addresses = 0;
};

struct NodeAccesses {
  int32_t node;
  std::vector<int32_t> cpus;
  uint64_t contended = 0, stores = 0;
};

// The accesses of one offset that have the same keys.
struct AccessRow {
  uint64_t offset;
  // These are those of the first access where they are not among the keys.
  const session::Task* task;
  Address ip;
  const session::Frame* frame;

  AccessCounts counts;
  // Mean latencies. Remote and local are of peers' hits with ContentionMeasure::Peer, and otherwise of HITMs.
  uint64_t remote_cycles = 0, local_cycles = 0, other_load_cycles = 0;
  PhysicalPlaces memory;
  size_t cpus = 0;
  std::vector<NodeAccesses> nodes;  // of the CPUs
  Row stacks;                       // only its counts and its graph, if it has one
};

enum class Sharing { Unknown, False, True, Both };

// Contended loads, by what made them so.
struct SharingCounts {
  uint64_t falsely = 0;  // other threads wrote other data in the line
  uint64_t truly = 0;    // they wrote the data that was loaded
  uint64_t unknown = 0;  // too little of what they did was sampled

  Sharing verdict() const;
};

struct ThreadAccesses {
  const session::Task* task;
  uint64_t samples;
};

struct LineOffset {
  uint64_t offset;
  std::string variable;  // these three are empty if unknown
  std::string member;    // "stats.position.y", or "stats+0x14" without debug information
  std::string_view type;
  AccessCounts counts;
  std::vector<ThreadAccesses> readers, writers;  // by tid
  SharingCounts sharing;
};

struct CacheLine {
  Address address;  // of shared memory, the lowest that a process has it at
  AccessCounts counts;
  PhysicalPlaces memory;
  std::vector<AccessRow> rows;  // those that write or contend
  std::vector<LineOffset> offsets;
  SharingCounts sharing;
  uint64_t period = 0;        // of its stacks
  bool lacks_widths = false;  // some loads are unknown for that reason alone
};

struct Contention {
  ContentionMeasure measure;
  std::vector<AccessKey> keys;
  bool double_lines = false;
  uint64_t line_size = 0;
  std::vector<std::string> events;
  std::vector<int32_t> nodes;  // of the machine
  AccessCounts totals;
  uint64_t shared_lines = 0;  // with any HITM or hit in a peer
  AccessCounts on_shared_lines;
  std::vector<CacheLine> lines;  // the most contended first

  std::optional<Report> stacks;  // no tables: only what the rows' graphs need
};

// Runs the session. Throws a Usage error if the recording has no memory samples.
Contention find_contention(samples::Query& query, const ContentionOptions& options);

}  // namespace perfly::profile
