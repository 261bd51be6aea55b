#include "output/export/perfetto_calls.h"

#include <algorithm>

#include "output/trace/value_text.h"
#include "tracepoint/format.h"

namespace perfly::output {
namespace {

void add_perfetto_annotation(protozero::pbf_writer& event, std::string_view name, std::string_view text) {
  protozero::pbf_writer annotation(event, perfetto::event::kAnnotation);
  annotation.add_string(perfetto::annotation::kName, name.data(), name.size());
  annotation.add_string(perfetto::annotation::kText, text.data(), text.size());
}

}  // namespace

bool PerfettoCalls::has_calls(const perfdata::Header& header) {
  return std::any_of(header.events.begin(), header.events.end(), [](const perfdata::Event& event) {
    if (event.format != nullptr) return event.format->system == "raw_syscalls" || event.format->system == "syscalls";
    return event.name == syscalls::kReportEventName;
  });
}

void PerfettoCalls::advance(session::Batch& batch) {
  tracker_.follow(batch, steps_);
  write_steps();
}

void PerfettoCalls::finish(session::Batch& /*batch*/) {
  tracker_.add_unfinished(steps_);
  write_steps();
}

void PerfettoCalls::write_steps() {
  for (const syscalls::Step& step : steps_.all) {
    if (step.kind == syscalls::Step::Kind::Call) write_call(step);
  }
  steps_.all.clear();
}

uint64_t PerfettoCalls::track_of(const syscalls::Step& step, uint64_t time) {
  const uint64_t uuid = uint64_t{static_cast<uint32_t>(raw(step.pid))} << 32 | static_cast<uint32_t>(raw(step.tid) + 1);
  if (!tracks_.insert(uuid).second) return uuid;
  packets_.add(PerfettoPackets::kMainSequence, time, [&](protozero::pbf_writer& packet) {
    protozero::pbf_writer track(packet, perfetto::packet::kTrackDescriptor);
    track.add_uint64(perfetto::track::kUuid, uuid);
    protozero::pbf_writer thread(track, perfetto::track::kThread);
    thread.add_int32(perfetto::track_thread::kPid, raw(step.pid));
    thread.add_int32(perfetto::track_thread::kTid, raw(step.tid));
  });
  return uuid;
}

void PerfettoCalls::annotate(protozero::pbf_writer& event, std::string_view name, const syscalls::Value& value) {
  text_.clear();
  append_call_value(text_, value);
  add_perfetto_annotation(event, name, text_.view());
}

// A call of which only one end was seen is an instant.
void PerfettoCalls::write_call(const syscalls::Step& step) {
  const syscalls::Call& call = step.call;
  const syscalls::DecodedCall& decoded = decoder_.decode(call);
  const uint64_t start = call.has_entry ? call.entry_time : call.exit_time;
  const uint64_t track = track_of(step, start);
  packets_.add(PerfettoPackets::kMainSequence, start, [&](protozero::pbf_writer& packet) {
    protozero::pbf_writer event(packet, perfetto::packet::kTrackEvent);
    event.add_uint32(perfetto::event::kType, call.is_whole() ? perfetto::event::kBegin : perfetto::event::kInstant);
    event.add_uint64(perfetto::event::kTrack, track);
    event.add_string(perfetto::event::kCategory, "syscall");
    event.add_string(perfetto::event::kName, decoded.name.data(), decoded.name.size());
    for (const syscalls::Member& argument : decoded.arguments) annotate(event, argument.name, argument.value);
    if (call.has_result) annotate(event, "result", decoded.result);
    if (decoded.error != 0) {
      add_perfetto_annotation(event, "errno", syscalls::error_name(*call.signature->tables, decoded.error));
    }
  });
  if (!call.is_whole()) return;
  packets_.add(PerfettoPackets::kMainSequence, start + call.duration(), [&](protozero::pbf_writer& packet) {
    protozero::pbf_writer event(packet, perfetto::packet::kTrackEvent);
    event.add_uint32(perfetto::event::kType, perfetto::event::kEnd);
    event.add_uint64(perfetto::event::kTrack, track);
  });
}

}  // namespace perfly::output
