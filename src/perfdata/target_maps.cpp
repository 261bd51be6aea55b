#include "perfdata/target_maps.h"

namespace perfly::perfdata {
namespace {

enum : uint16_t { kCpuList, kCpuMask, kCpuRange };
constexpr size_t kMappedNameSize = 16;

}  // namespace

std::vector<int> parse_cpu_map(const Record& record) {
  Cursor body = record.body();
  std::vector<int> cpus;
  const uint16_t form = body.u16();
  if (form == kCpuList) {
    for (uint16_t left = body.u16(); left > 0; --left) cpus.push_back(body.read<int16_t>());
  } else if (form == kCpuMask) {
    const int words = body.u16();
    const int bits = body.u16() == 8 ? 64 : 32;
    if (bits == 64) body.skip(4);
    for (int word = 0; word < words; ++word) {
      const uint64_t mask = bits == 64 ? body.u64() : body.u32();
      for (int bit = 0; bit < bits; ++bit) {
        if ((mask >> bit & 1) != 0) cpus.push_back(word * bits + bit);
      }
    }
  } else if (form == kCpuRange) {
    if (body.u8() != 0) cpus.push_back(-1);
    body.skip(1);
    const int first = body.u16();
    for (int cpu = first, last = body.u16(); cpu <= last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<MappedThread> parse_thread_map(const Record& record) {
  Cursor body = record.body();
  std::vector<MappedThread> threads;
  for (uint64_t left = body.u64(); left > 0; --left)
    threads.push_back({static_cast<Tid>(body.u64()), std::string(body.padded_string(kMappedNameSize))});
  return threads;
}

void encode_cpu_map(std::span<const int> cpus, Encoder& out) {
  out.begin_record(RecordType::CpuMap);
  out.u16(kCpuList).u16(cpus.size());
  for (const int cpu : cpus) out.u16(cpu);
  out.end_record();
}

bool encode_thread_map(std::span<const MappedThread> threads, Encoder& out) {
  out.begin_record(RecordType::ThreadMap);
  out.u64(threads.size());
  for (const auto& [tid, name] : threads)
    out.put(int64_t{raw(tid)}).c_string(name.substr(0, kMappedNameSize - 1), kMappedNameSize);
  return out.end_record();
}

}  // namespace perfly::perfdata
