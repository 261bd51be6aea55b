#include "perfdata/features.h"

#include "base/error.h"
#include "perfdata/dialect_features.h"
#include "perfdata/machine_features.h"
#include "tracepoint/tracing_data.h"

namespace perfly::perfdata {
namespace {

// clang-format off
constexpr std::string_view kFeatureNames[] = {
    "RESERVED", "TRACING_DATA", "BUILD_ID", "HOSTNAME", "OSRELEASE", "VERSION", "ARCH", "NRCPUS", "CPUDESC", "CPUID",
    "TOTAL_MEM", "CMDLINE", "EVENT_DESC", "CPU_TOPOLOGY", "NUMA_TOPOLOGY", "BRANCH_STACK", "PMU_MAPPINGS",
    "GROUP_DESC", "AUXTRACE", "STAT", "CACHE", "SAMPLE_TIME", "MEM_TOPOLOGY", "CLOCKID", "DIR_FORMAT",
    "BPF_PROG_INFO", "BPF_BTF", "COMPRESSED", "CPU_PMU_CAPS", "CLOCK_DATA", "HYBRID_TOPOLOGY", "PMU_CAPS",
    "CPU_DOMAIN_INFO", "E_MACHINE", "CLN_SIZE"};
// clang-format on

bool is_one_string(Cursor body) {
  const uint32_t size = body.u32();
  return size > 0 && size <= body.remaining() && body.remaining() - size < 8;
}

void parse_build_ids(Cursor body, Header& header) {
  while (body.remaining() >= kRecordHeaderSize) {
    const Record entry = Record::at(Cursor(body).rest().data(), body.order());
    if (entry.size < kRecordHeaderSize) throw Error(ErrorKind::Format, "an entry has no size");
    body.skip(entry.size);
    header.build_ids.push_back(parse_build_id_entry(entry));
  }
}

void parse_event_descriptions(Cursor body, EventList& events) {
  const uint32_t count = body.u32();
  const uint32_t attr_size = body.u32();
  for (uint32_t index = 0; index < count && index < events.size(); ++index) {
    body.skip(attr_size);
    const uint32_t id_count = body.u32();
    events[index].name = read_header_string(body);
    for (size_t left = body.checked_count(id_count, 8); left > 0; --left) {
      const uint64_t id = body.u64();
      if (events.find_by_id(id) == nullptr) events.add_id(events[index], id);
    }
  }
}

void parse_groups(Cursor body, EventList& events) {
  for (uint32_t count = body.u32(); count > 0; --count) {
    const std::string name = read_header_string(body);
    const uint32_t leader = body.u32();
    const uint32_t size = body.u32();
    if (size == 0 || !fits(leader, size, events.size())) throw Error(ErrorKind::Format, "a group has unknown events");
    for (uint32_t member = leader; member < leader + size; ++member) {
      if (events[member].group_leader != member || events[member].group_size != 1) {
        throw Error(ErrorKind::Format, "groups overlap");
      }
    }
    events[leader].group_size = size;
    events[leader].group_name = name == "{anon_group}" ? "" : name;
    for (uint32_t member = leader; member < leader + size; ++member) events[member].group_leader = leader;
  }
}

void parse_bpf_programs(Cursor body, Header& header) {
  constexpr size_t kNameOffset = 64, kNameSize = 16;  // in the kernel's bpf_prog_info
  for (uint32_t count = body.u32(); count > 0; --count) {
    const uint32_t info_size = body.u32();
    const uint32_t data_size = body.u32();
    body.skip(8);
    Cursor info = body.section(info_size);
    body.skip(data_size);
    info.skip(4);
    const uint32_t id = info.u32();
    info.seek(kNameOffset);
    header.bpf_programs.push_back({id, std::string(info.padded_string(kNameSize))});
  }
}

void parse_btf_ids(Cursor body, Header& header) {
  for (uint32_t count = body.u32(); count > 0; --count) {
    header.btf_ids.push_back(body.u32());
    body.skip(body.u32());
  }
}

}  // namespace

std::string feature_name(Feature feature) {
  return raw(feature) < std::size(kFeatureNames) ? std::string(kFeatureNames[raw(feature)])
                                                 : std::to_string(raw(feature));
}

BuildIdEntry parse_build_id_entry(const Record& entry) {
  Cursor body = entry.body();
  const Pid pid{body.read<int32_t>()};
  const Bytes field = body.take(24);
  const bool sized = (entry.misc & misc_bit::kBuildIdSize) != 0;
  const size_t size = sized ? std::min<size_t>(field[BuildId::kMaxSize], BuildId::kMaxSize) : BuildId::kMaxSize;
  return {std::string(until_nul(body.rest())), BuildId(field.first(size)), pid, entry.cpu_mode()};
}

void parse_feature(Feature feature, Cursor body, Header& header, Diagnostics& diagnostics) {
  switch (feature) {
    case Feature::TracingData:
      header.tracing = std::make_shared<tracepoint::TracingData>(body.rest());
      for (const std::string& problem : header.tracing->problems()) diagnostics.warn(problem);
      break;
    case Feature::BuildId:
      return parse_build_ids(body, header);
    case Feature::Version:
      header.recorder_version = read_header_string(body);
      break;
    case Feature::CommandLine:
      if (is_one_string(body)) {  // as hiperf writes it
        header.command_line.push_back(read_header_string(body));
        break;
      }
      for (uint32_t count = body.u32(); count > 0; --count) header.command_line.push_back(read_header_string(body));
      break;
    case Feature::EventDescription:
      return parse_event_descriptions(body, header.events);
    case Feature::GroupDescription:
      return parse_groups(body, header.events);
    case Feature::SampleTime:
      header.first_sample_time = body.u64();
      header.last_sample_time = body.u64();
      break;
    case Feature::ClockId:
      header.clock_resolution = body.u64();
      break;
    case Feature::DirectoryFormat:
      header.directory_version = body.u64();
      break;
    case Feature::BpfProgramInfo:
      return parse_bpf_programs(body, header);
    case Feature::BpfBtf:
      return parse_btf_ids(body, header);
    case Feature::Compressed:
      body.skip(4);
      header.compression = {body.u32(), body.u32(), body.u32()};
      break;
    case Feature::ClockData:
      body.skip(4);
      header.clock_reference = {body.u32(), body.u64(), body.u64()};
      break;
    default:
      if (feature >= Feature::SimpleperfFiles) return parse_dialect_feature(feature, body, header);
      parse_machine_feature(feature, body, header.machine);
      if (feature == Feature::Arch) header.arch = arch_from_name(header.machine.arch_name);
  }
}

}  // namespace perfly::perfdata
