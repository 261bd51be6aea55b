// What a recording says about the machine that it was made on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace perfly::perfdata {

struct CpuTopology {
  struct Cpu {
    int32_t core, socket, die = -1;
  };
  std::vector<std::string> sockets, dies, threads;  // lists of sibling CPUs
  std::vector<Cpu> cpus;
};

struct NumaNode {
  uint32_t number;
  uint64_t total_kilobytes, free_kilobytes;
  std::string cpus;
};

struct CpuCache {
  uint32_t level, line_size, sets, ways;
  std::string type, size, cpus;
};

struct MemoryNode {
  uint64_t number;
  std::vector<bool> blocks;
};

struct PmuCapabilities {
  std::string pmu;
  std::vector<std::pair<std::string, std::string>> values;
};

struct SchedulerDomain {
  uint32_t cpu, level;
  std::string name, cpus;
};

struct Machine {
  std::string hostname, os_release, arch_name, cpu_description, cpu_id;
  uint32_t cpus_available = 0, cpus_online = 0;
  uint64_t memory_kilobytes = 0;
  uint32_t elf_machine = 0, elf_flags = 0;
  uint32_t cache_line_size = 0;
  CpuTopology topology;
  std::vector<NumaNode> numa_nodes;
  std::vector<CpuCache> caches;
  uint64_t memory_block_size = 0;
  std::vector<MemoryNode> memory_nodes;
  std::vector<std::pair<std::string, uint32_t>> pmu_types;
  std::vector<std::pair<std::string, std::string>> hybrid_pmu_cpus;
  PmuCapabilities cpu_capabilities{"cpu"};
  std::vector<PmuCapabilities> pmu_capabilities;
  std::vector<SchedulerDomain> scheduler_domains;
};

}  // namespace perfly::perfdata
