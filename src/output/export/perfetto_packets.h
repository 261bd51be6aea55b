// Writes the packets of a Perfetto trace. They need no order in time, since the reader sorts them.
#pragma once

#include <protozero/pbf_writer.hpp>

#include "base/output.h"
#include "output/export/perfetto_fields.h"

namespace perfly::output {

class PerfettoPackets {
 public:
  // A sequence has its own interned data. Each event has one, numbered from kFirstEventSequence.
  static constexpr uint32_t kMainSequence = 2, kFirstEventSequence = 3;

  explicit PerfettoPackets(Output output) : output_(std::move(output)) {}

  // `fill(packet)` adds the content.
  template <class Fill>
  void add(uint32_t sequence, uint64_t time, Fill fill) {
    {
      protozero::pbf_writer trace(bytes_);
      protozero::pbf_writer packet(trace, perfetto::trace::kPacket);
      packet.add_uint64(perfetto::packet::kTimestamp, time);
      packet.add_uint32(perfetto::packet::kSequenceId, sequence);
      fill(packet);
    }
    if (bytes_.size() >= kFlushSize) flush();
  }

  void flush() {
    output_.write(bytes_);
    bytes_.clear();
  }

 private:
  static constexpr size_t kFlushSize = 256 << 10;
  Output output_;
  std::string bytes_;
};

}  // namespace perfly::output
