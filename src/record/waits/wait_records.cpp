#include "record/waits/wait_records.h"

#include "perfdata/sample.h"
#include "perfdata/writer/encoder.h"

namespace perfly::record {

std::string encode_blocked_sample(const perfdata::DescribedEvent& event, const WaitStamp& stamp, uint64_t ip,
                                  std::span<const uint64_t> kernel_chain, const perfdata::WaitFacts& facts) {
  namespace bit = perfdata::sample_bit;
  const perfdata::Attr& attr = event.attr;
  const uint64_t id = event.ids.front();
  const bool is_in_kernel = static_cast<int64_t>(ip) < 0;
  perfdata::Encoder out;
  out.begin_record(perfdata::RecordType::Sample,
                   raw(is_in_kernel ? perfdata::CpuMode::Kernel : perfdata::CpuMode::User));
  const auto word_if = [&](uint64_t field, uint64_t value = 0) {
    if (attr.samples(field)) out.u64(value);
  };
  word_if(bit::kIdentifier, id);
  word_if(bit::kIp, ip);
  if (attr.samples(bit::kTid)) out.put(stamp.pid).put(stamp.tid);
  word_if(bit::kTime, stamp.time);
  word_if(bit::kAddr);
  word_if(bit::kId, id);
  word_if(bit::kStreamId, id);
  if (attr.samples(bit::kCpu)) out.u32(stamp.cpu).u32(0);
  word_if(bit::kPeriod, 1);
  out.u64(kernel_chain.empty() ? 0 : 1 + kernel_chain.size());
  if (!kernel_chain.empty()) out.u64(perfdata::chain_marker::kKernel);
  for (const uint64_t address : kernel_chain) out.u64(address);
  if (attr.samples(bit::kRaw)) out.bytes(perfdata::encode_wait_facts(facts));
  // Each of the later fields is one word when it is empty. Only a branch stack may have a second.
  word_if(bit::kBranchStack);
  if ((attr.branch_sample_type & perfdata::branch_bit::kHardwareIndex) != 0) word_if(bit::kBranchStack);
  for (const uint64_t field :
       {bit::kRegsUser, bit::kStackUser, bit::kWeight | bit::kWeightStruct, bit::kDataSrc, bit::kTransaction,
        bit::kRegsIntr, bit::kPhysAddr, bit::kCgroup, bit::kDataPageSize, bit::kCodePageSize, bit::kAux}) {
    word_if(field);
  }
  out.end_record();
  return out.take();
}

std::string encode_short_wait(const perfdata::DescribedEvent& event, const WaitStamp& stamp,
                              const perfdata::WaitFacts& facts) {
  const std::string field = perfdata::encode_wait_facts(facts);
  const bool has_cpu = event.attr.samples(perfdata::sample_bit::kCpu);
  const struct {
    perfdata::RecordType type;
    uint16_t misc, size;
    uint64_t id;
    Pid pid;
    Tid tid;
    uint64_t time;
    uint32_t cpu, reserved;
  } head{perfdata::RecordType::Sample,
         raw(perfdata::CpuMode::User),
         static_cast<uint16_t>(sizeof head - (has_cpu ? 0 : 8) + field.size()),
         event.ids.front(),
         stamp.pid,
         stamp.tid,
         stamp.time,
         stamp.cpu,
         0};
  // A busy server has a hundred thousand of these a second, so the string is allocated once.
  std::string bytes;
  bytes.reserve(head.size);
  bytes.append(reinterpret_cast<const char*>(&head), head.size - field.size()).append(field);
  return bytes;
}

static std::string end_with_stamp(perfdata::Encoder& out, const perfdata::DescribedEvent& event,
                                  const WaitStamp& stamp) {
  namespace bit = perfdata::sample_bit;
  if (event.attr.samples(bit::kTid)) out.put(stamp.pid).put(stamp.tid);
  if (event.attr.samples(bit::kTime)) out.u64(stamp.time);
  if (event.attr.samples(bit::kId)) out.u64(event.ids.front());
  if (event.attr.samples(bit::kStreamId)) out.u64(event.ids.front());
  if (event.attr.samples(bit::kCpu)) out.u32(stamp.cpu).u32(0);
  if (event.attr.samples(bit::kIdentifier)) out.u64(event.ids.front());
  out.end_record();
  return out.take();
}

std::string encode_switch_in(const perfdata::DescribedEvent& event, const WaitStamp& stamp) {
  perfdata::Encoder out;
  out.begin_record(perfdata::RecordType::Switch);
  return end_with_stamp(out, event, stamp);
}

std::string encode_time_mark(const perfdata::DescribedEvent& event, uint64_t time) {
  perfdata::Encoder out;
  out.begin_record(perfdata::RecordType::LostSamples);
  out.u64(0);
  return end_with_stamp(out, event, {Pid{0}, Tid{0}, time, 0});
}

}  // namespace perfly::record
