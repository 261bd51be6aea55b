#include "perfdata/event.h"

#include "perfdata/record.h"

namespace perfly::perfdata {

SampleLayout::SampleLayout(const Attr& attr) : tail(kRecordHeaderSize) {
  const auto place = [&](uint64_t bit, uint8_t& offset) {
    if (!attr.samples(bit)) return;
    if (offset == 0) offset = tail;
    tail += 8;
  };
  place(sample_bit::kIdentifier, id);
  place(sample_bit::kIp, ip);
  place(sample_bit::kTid, pid);
  place(sample_bit::kTime, time);
  place(sample_bit::kAddr, addr);
  place(sample_bit::kId, id);
  place(sample_bit::kStreamId, stream_id);
  place(sample_bit::kCpu, cpu);
  place(sample_bit::kPeriod, period);
}

TrailerLayout::TrailerLayout(const Attr& attr) {
  if (!attr.has(AttrFlag::SampleIdAll)) return;
  const auto place = [&](uint64_t bit, uint8_t& distance) {
    if (!attr.samples(bit)) return;
    size += 8;
    if (distance == 0) distance = size;
  };
  place(sample_bit::kIdentifier, id);
  place(sample_bit::kCpu, cpu);
  place(sample_bit::kStreamId, stream_id);
  place(sample_bit::kId, id);
  place(sample_bit::kTime, time);
  place(sample_bit::kTid, pid);
}

}  // namespace perfly::perfdata
