#include "session/sample_run.h"

namespace perfly::session {

[[gnu::flatten]] size_t enter_sample_run(perfdata::RecordReader& reader, const perfdata::EventList& events,
                                         TimeSorter& sorter, Tally& tally, size_t most) {
  const Bytes bytes = reader.at_hand();
  if (bytes.empty() || reader.order() != kHostOrder) return 0;
  auto [room, base, earliest] = sorter.room_for(reader.block().get());
  Tally::PerEvent* const counts = tally.events.data();
  const uint8_t* at = bytes.data();
  size_t left = bytes.size(), taken = 0;
  for (TimeSorter::Entry& entry : room.first(std::min(room.size(), most))) {
    if (left < perfdata::kRecordHeaderSize) break;
    perfdata::prefetch_records_after(at);
    const auto record = perfdata::Record::at(at, kHostOrder);
    if (record.type != perfdata::RecordType::Sample || record.size > left || record.is_long()) break;
    const perfdata::Event* event = events.find(record);
    if (event == nullptr || record.size < event->layout.tail || event->layout.time == 0 || event->layout.pid == 0)
      break;
    const auto time = load<uint64_t>(at + event->layout.time, kHostOrder);
    if (time < earliest || time == UINT64_MAX) break;

    prefetch_to_write(&entry + 16);
    entry.time = earliest = time;
    entry.offset = at - base;
    entry.pid = Pid{load<int32_t>(at + event->layout.pid, kHostOrder)};
    entry.tid = Tid{load<int32_t>(at + event->layout.pid + 4, kHostOrder)};
    entry.event = event->index;
    entry.size = record.size;
    entry.misc = record.misc;
    entry.type = raw(perfdata::RecordType::Sample);
    ++counts[event->index].samples;
    ++taken;
    at += record.size;
    left -= record.size;
  }
  if (taken == 0) return 0;
  sorter.add_filled(taken);
  reader.pass(bytes.size() - left);
  return taken;
}

}  // namespace perfly::session
