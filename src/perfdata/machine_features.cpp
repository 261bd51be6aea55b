#include "perfdata/machine_features.h"

#include "perfdata/features.h"

namespace perfly::perfdata {
namespace {

// A 32-bit count, then that many elements. Each takes some bytes, so a false count soon runs into the end.
template <class Read>
auto read_counted(Cursor& body, Read read_one) {
  std::vector<decltype(read_one(body))> elements;
  for (size_t count = body.checked_count(body.u32(), 4); count > 0; --count) elements.push_back(read_one(body));
  return elements;
}

std::pair<std::string, std::string> read_string_pair(Cursor& body) {
  return {read_header_string(body), read_header_string(body)};
}

// Each release of perf that knew more about CPUs added it at the end.
void parse_cpu_topology(Cursor body, uint32_t cpu_count, CpuTopology& topology) {
  topology.sockets = read_counted(body, read_header_string);
  topology.threads = read_counted(body, read_header_string);
  if (body.remaining() / 8 < std::max(cpu_count, 1U)) return;
  for (uint32_t cpu = 0; cpu < cpu_count; ++cpu) topology.cpus.push_back({body.read<int32_t>(), body.read<int32_t>()});
  if (body.remaining() < 4 + 4 * size_t{cpu_count}) return;
  topology.dies = read_counted(body, read_header_string);
  for (CpuTopology::Cpu& cpu : topology.cpus) cpu.die = body.read<int32_t>();
}

void parse_memory_topology(Cursor body, Machine& machine) {
  body.skip(8);
  machine.memory_block_size = body.u64();
  for (size_t count = body.checked_count(body.u64(), 24); count > 0; --count) {
    MemoryNode node{body.u64()};
    body.skip(8);
    const uint64_t bits = body.u64();
    for (size_t words = body.checked_count(bits / 64 + (bits % 64 != 0 ? 1 : 0), 8); words > 0; --words) {
      const uint64_t word = body.u64();
      for (unsigned bit = 0; bit < 64; ++bit) node.blocks.push_back((word >> bit & 1) != 0);
    }
    node.blocks.resize(bits);
    machine.memory_nodes.push_back(std::move(node));
  }
}

void parse_scheduler_domains(Cursor body, Machine& machine) {
  constexpr uint32_t kFirstVersionWithNames = 17;
  const uint32_t version = body.u32();
  body.skip(4);
  while (body.remaining() >= 8) {
    const uint32_t cpu = body.u32();
    for (uint32_t count = body.u32(); count > 0; --count) {
      SchedulerDomain domain{cpu, body.u32()};
      if (version >= kFirstVersionWithNames) domain.name = read_header_string(body);
      domain.cpus = read_string_pair(body).second;
      machine.scheduler_domains.push_back(std::move(domain));
    }
  }
}

NumaNode read_numa_node(Cursor& body) { return {body.u32(), body.u64(), body.u64(), read_header_string(body)}; }

CpuCache read_cpu_cache(Cursor& body) {
  return {body.u32(),
          body.u32(),
          body.u32(),
          body.u32(),
          read_header_string(body),
          read_header_string(body),
          read_header_string(body)};
}

std::pair<std::string, uint32_t> read_pmu_type(Cursor& body) {
  const uint32_t type = body.u32();
  return {read_header_string(body), type};
}

PmuCapabilities read_pmu_capabilities(Cursor& body) {
  auto values = read_counted(body, read_string_pair);
  return {read_header_string(body), std::move(values)};
}

}  // namespace

void parse_machine_feature(Feature feature, Cursor body, Machine& machine) {
  const auto read_text = [&](std::string& target) { target = read_header_string(body); };
  switch (feature) {
    case Feature::Hostname:
      return read_text(machine.hostname);
    case Feature::OsRelease:
      return read_text(machine.os_release);
    case Feature::Arch:
      return read_text(machine.arch_name);
    case Feature::CpuDescription:
      return read_text(machine.cpu_description);
    case Feature::CpuId:
      return read_text(machine.cpu_id);
    case Feature::CpuCount:
      machine.cpus_available = body.u32();
      machine.cpus_online = body.u32();
      break;
    case Feature::TotalMemory:
      machine.memory_kilobytes = body.u64();
      break;
    case Feature::CpuTopology:
      return parse_cpu_topology(body, machine.cpus_available, machine.topology);
    case Feature::NumaTopology:
      machine.numa_nodes = read_counted(body, read_numa_node);
      break;
    case Feature::PmuMappings:
      machine.pmu_types = read_counted(body, read_pmu_type);
      break;
    case Feature::Cache:
      body.skip(4);
      machine.caches = read_counted(body, read_cpu_cache);
      break;
    case Feature::MemoryTopology:
      return parse_memory_topology(body, machine);
    case Feature::CpuPmuCapabilities:
      machine.cpu_capabilities.values = read_counted(body, read_string_pair);
      break;
    case Feature::HybridTopology:
      machine.hybrid_pmu_cpus = read_counted(body, read_string_pair);
      break;
    case Feature::PmuCapabilities:
      machine.pmu_capabilities = read_counted(body, read_pmu_capabilities);
      break;
    case Feature::CpuDomainInfo:
      return parse_scheduler_domains(body, machine);
    case Feature::ElfMachine:
      machine.elf_machine = body.u32();
      machine.elf_flags = body.u32();
      break;
    case Feature::CacheLineSize:
      machine.cache_line_size = body.u32();
      break;
    default:
      break;
  }
}

}  // namespace perfly::perfdata
