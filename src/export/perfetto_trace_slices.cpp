#include "export/perfetto_trace_slices.h"

#include "base/text.h"
#include "itrace/decoded_values.h"
#include "perfdata/aux_records.h"
#include "perfdata/side_band.h"

namespace perfly::exports {
namespace {

// A compiler moves the rarely run part of a function aside, as "f.cold", "f.cold.1" or "f() [clone .cold]". Go's
// "main.coldStart" is a function of its own.
size_t find_cold_suffix(std::string_view name) {
  constexpr std::string_view kSuffix = ".cold";
  constexpr size_t kNone = std::string_view::npos;
  if (const size_t clone = name.find(" [clone .cold"); clone != kNone) return clone;
  const size_t at = name.rfind(kSuffix);
  if (at == kNone) return kNone;
  const std::string_view rest = name.substr(at + kSuffix.size());
  return rest.empty() || (rest.starts_with('.') && parse_unsigned(rest.substr(1))) ? at : kNone;
}

}  // namespace

const perfdata::Event* PerfettoTraceSlices::find_branch_event(const samples::Query& query) {
  for (const uint32_t index : query.filter().events()) {
    const perfdata::Event& event = query.header().events[index];
    if (event.is_decoded && session::is_branch_trace(event.attr)) return &event;
  }
  return nullptr;
}

PerfettoTraceSlices::PerfettoTraceSlices(samples::Query& query, const perfdata::Event& branches)
    : filter_(query.filter()),
      branches_(branches),
      sequence_(perfetto::kFirstEventSequence + branches.index),
      view_(query) {
  perfetto::append_packet(bytes_, sequence_, 0, [](protozero::pbf_writer& packet) {
    packet.add_uint32(perfetto::packet::kSequenceFlags, perfetto::packet::kStateCleared);
  });
  static_assert(TracedCalls::kSystemCall == 1 && TracedCalls::kUntraced == 2);
  intern("[syscall]");
  intern("[untraced]");
}

uint32_t PerfettoTraceSlices::intern(std::string_view name) {
  const auto [entry, is_new] = functions_.try_emplace(valid_utf8(name), functions_.size() + 1);
  if (!is_new) return entry->second;
  protozero::pbf_writer file(bytes_);
  protozero::pbf_writer packet(file, perfetto::trace::kPacket);
  packet.add_uint32(perfetto::packet::kSequenceId, sequence_);
  protozero::pbf_writer interned(packet, perfetto::packet::kInternedData);
  protozero::pbf_writer text(interned, perfetto::interned::kEventName);
  text.add_uint32(perfetto::interned_string::kId, entry->second);
  text.add_string(perfetto::interned_string::kText, entry->first);
  return entry->second;
}

TracedPlace PerfettoTraceSlices::place_of(const session::Item& item, Address address) {
  if (address == Address{}) return {};
  perfdata::CpuMode mode{};
  const session::Frame& frame = view_.resolver().frame_in_either_space(item, address, mode);
  if (frame.id() >= places_.size()) places_.resize(2 * size_t{frame.id()} + 1);
  TracedPlace& place = places_[frame.id()];
  if (place.function == 0) {
    const symbols::Symbol* function = frame.function();
    const std::string_view name = function != nullptr ? function->name() : "[unknown]";
    const size_t cold = find_cold_suffix(name);
    place.function = intern(name.substr(0, cold));
    place.is_entry = function == nullptr || (cold == std::string_view::npos && frame.offset() == function->start());
  }
  return {address, place.function, place.is_entry};
}

PerfettoTraceSlices::Track& PerfettoTraceSlices::track_of(const session::Item& item, int32_t cpu) {
  const TrackKey key = key_of(item.thread->tid, cpu);
  if (const auto known = tracks_.find(key); known != tracks_.end()) {
    if (known->second.task == item.thread->task) return known->second;
    known->second.slices.cut();
    tracks_.erase(known);
  }
  // These numbers stay clear of the threads' own tracks, which have a pid in the upper half, and take few bytes.
  constexpr uint64_t kAboveEveryTid = 1 << 23;
  const PerfettoSliceTrack slices(bytes_, sequence_, kAboveEveryTid + track_count_++, *item.thread, item.time);
  return tracks_.emplace(key, Track{slices, item.thread->task}).first->second;
}

void PerfettoTraceSlices::take_branch(const session::Item& item) {
  const itrace::DecodedValues& values = *itrace::decoded_values(item);
  view_.move_to(item);
  const perfdata::Sample& sample = view_.head();
  if (values.follows_gap) ++gaps_[sample.cpu];
  // A choice of code would leave out the returns of calls that it keeps.
  if (!filter_.has_event(branches_) || !filter_.in_window(view_) || !filter_.matches_thread(*item.thread)) return;

  Track& track = track_of(item, sample.cpu);
  const bool may_have_run_unseen = sample.cpu >= 0 && gaps_[track.cpu] != track.gaps;
  const bool begins = (values.flags & itrace::branch_flag::kTraceBegin) != 0;
  const TracedCalls& calls = track.slices.calls();
  if (values.follows_gap || (begins && !calls.is_in_gap()) || (may_have_run_unseen && !calls.resumes_at(sample.addr)))
    track.slices.cut();
  track.cpu = sample.cpu;
  track.gaps = gaps_[sample.cpu];
  const Address next{raw(sample.ip) + values.instruction_size};
  track.slices.follow({values.flags, place_of(item, sample.ip), place_of(item, sample.addr), next}, item.time);
  threads_.note_sample(*item.thread->task, item.time);
  ++branch_count_;
}

void PerfettoTraceSlices::take_record(const session::Item& item) {
  using perfdata::RecordType;
  const RecordType type = item.record.type;
  if (type == RecordType::AuxtraceError) {
    const perfdata::TraceErrorRecord error = perfdata::parse_trace_error(item.record);
    const auto track = tracks_.find(key_of(error.tid, error.cpu));
    if (track == tracks_.end() || !filter_.time().contains(error.time)) return;
    track->second.slices.pass_time(error.time);
    track->second.slices.cut();
    return track->second.slices.mark_error(error.message, error.ip);
  }
  const bool is_exec = type == RecordType::Comm && (item.record.misc & perfdata::misc_bit::kCommExec) != 0;
  const bool is_switch = type == RecordType::Switch || type == RecordType::SwitchCpuWide;
  const auto track = is_exec || is_switch ? tracks_.find(key_of(item.thread->tid, -1)) : tracks_.end();
  if (track == tracks_.end() || !filter_.time().contains(item.time)) return;
  track->second.slices.pass_time(item.time);
  if (is_exec) track->second.slices.cut();
}

void PerfettoTraceSlices::advance(session::Batch& batch, std::vector<perfetto::PlacedPackets>& packets) {
  size_t kept = 0;
  for (const session::Item& item : batch.items) {
    if (item.is_sample() && item.event == &branches_) {
      take_branch(item);
      continue;
    }
    take_record(item);
    batch.items[kept] = item;
    if (!bytes_.empty()) packets.push_back({&batch.items[kept], std::exchange(bytes_, {})});
    ++kept;
  }
  batch.items.resize(kept);
  packets.push_back({nullptr, std::exchange(bytes_, {})});
}

void PerfettoTraceSlices::finish(std::vector<perfetto::PlacedPackets>& packets) {
  for (auto& [key, track] : tracks_) track.slices.cut();
  packets.push_back({nullptr, std::exchange(bytes_, {})});
}

}  // namespace perfly::exports
