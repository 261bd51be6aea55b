// The stage that writes system calls as slices on their threads' tracks, with their decoded arguments.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "output/export/perfetto_packets.h"
#include "syscalls/decoder.h"
#include "syscalls/tracker.h"

namespace perfly::output {

class PerfettoCalls final : public session::Stage {
 public:
  static bool has_calls(const perfdata::Header& header);

  PerfettoCalls(session::Session& session, PerfettoPackets& packets) : tracker_(session, {}), packets_(packets) {}

  void advance(session::Batch& batch) override;
  void finish(session::Batch& batch) override;

 private:
  void write_steps();
  void write_call(const syscalls::Step& step);
  uint64_t track_of(const syscalls::Step& step, uint64_t time);
  void annotate(protozero::pbf_writer& event, std::string_view name, const syscalls::Value& value);

  syscalls::Tracker tracker_;
  syscalls::Steps steps_;
  syscalls::Decoder decoder_;
  PerfettoPackets& packets_;
  absl::flat_hash_set<uint64_t> tracks_;
  TextBuffer text_;
};

}  // namespace perfly::output
