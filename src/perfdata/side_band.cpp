#include "perfdata/side_band.h"

namespace perfly::perfdata {

Trailer parse_trailer(const Record& record, const Event& event) {
  const TrailerLayout& back = event.trailer;
  Trailer trailer;
  if (record.size < kRecordHeaderSize + back.size) return trailer;
  const uint8_t* end = record.data + record.size;
  if (back.pid != 0) {
    trailer.pid = Pid{load<int32_t>(end - back.pid, record.order)};
    trailer.tid = Tid{load<int32_t>(end - back.pid + 4, record.order)};
  }
  if (back.time != 0) trailer.time = load<uint64_t>(end - back.time, record.order);
  if (back.id != 0) trailer.id = load<uint64_t>(end - back.id, record.order);
  if (back.cpu != 0) trailer.cpu = load<int32_t>(end - back.cpu, record.order);
  return trailer;
}

MmapRecord parse_mmap(const Record& record) {
  constexpr uint32_t kProtExec = 4;
  Cursor body = record.body();
  MmapRecord mmap{Pid{body.read<int32_t>()}, Tid{body.read<int32_t>()}, Address{body.u64()}, body.u64(), body.u64()};
  mmap.executable = (record.misc & misc_bit::kMmapData) == 0;
  if (record.type == RecordType::Mmap2) {
    if ((record.misc & misc_bit::kMmapBuildId) != 0) {
      const Bytes field = body.take(4 + BuildId::kMaxSize);
      mmap.build_id = BuildId(field.subspan(4, std::min<size_t>(field[0], BuildId::kMaxSize)));
    } else {
      mmap.major = body.u32();
      mmap.minor = body.u32();
      mmap.inode = body.u64();
      mmap.inode_generation = body.u64();
    }
    mmap.protection = body.u32();
    mmap.flags = body.u32();
    mmap.executable = (mmap.protection & kProtExec) != 0;
  }
  mmap.path = until_nul(body.rest());
  return mmap;
}

CommRecord parse_comm(const Record& record) {
  Cursor body = record.body();
  return {Pid{body.read<int32_t>()}, Tid{body.read<int32_t>()}, until_nul(body.rest()),
          (record.misc & misc_bit::kCommExec) != 0};
}

TaskRecord parse_task(const Record& record) {
  Cursor body = record.body();
  return {Pid{body.read<int32_t>()}, Pid{body.read<int32_t>()}, Tid{body.read<int32_t>()}, Tid{body.read<int32_t>()},
          body.remaining() >= 8 ? body.u64() : 0};
}

LostRecord parse_lost(const Record& record) {
  Cursor body = record.body();
  return {record.type == RecordType::Lost ? body.u64() : 0, body.u64()};
}

SwitchRecord parse_switch(const Record& record) {
  SwitchRecord result{(record.misc & misc_bit::kSwitchOut) != 0, (record.misc & misc_bit::kSwitchOutPreempt) != 0};
  if (record.type == RecordType::SwitchCpuWide) {
    Cursor body = record.body();
    result.other_pid = Pid{body.read<int32_t>()};
    result.other_tid = Tid{body.read<int32_t>()};
  }
  return result;
}

KsymbolRecord parse_ksymbol(const Record& record) {
  Cursor body = record.body();
  return {Address{body.u64()}, body.u32(), body.u16(), body.u16(), until_nul(body.rest())};
}

DeferredChainRecord parse_deferred_chain(const Record& record) {
  Cursor body = record.body();
  const uint64_t cookie = body.u64();
  const size_t count = body.checked_count(body.u64(), 8);
  return {cookie, U64Array(body.take(8 * count).data(), count, record.order)};
}

}  // namespace perfly::perfdata
