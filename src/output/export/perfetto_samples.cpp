#include "output/export/perfetto_samples.h"

#include <absl/container/flat_hash_map.h>

#include "base/text.h"

namespace perfly::output {
namespace {

using protozero::pbf_writer;

// Tells each stack, frame and name in the first packet that uses it.
class PerfettoSequence {
 public:
  PerfettoSequence(const profile::StackProfile& profile, uint32_t event, PerfettoPackets& packets)
      : profile_(profile),
        packets_(packets),
        sequence_(PerfettoPackets::kFirstEventSequence + event),
        told_stacks_(profile.stacks.size()),
        told_places_(profile.places.size()) {
    packets.add(sequence_, profile.rows.front().time, [&](pbf_writer& packet) {
      packet.add_uint32(perfetto::packet::kSequenceFlags, perfetto::packet::kStateCleared);
      pbf_writer defaults(packet, perfetto::packet::kDefaults);
      pbf_writer sample_defaults(defaults, perfetto::defaults::kPerfSample);
      pbf_writer timebase(sample_defaults, perfetto::sample_defaults::kTimebase);
      timebase.add_string(perfetto::timebase::kName, valid_utf8(profile.events[event].name));
    });
  }

  void add(const profile::SampleRow& row) {
    packets_.add(sequence_, row.time, [&](pbf_writer& packet) {
      packet.add_uint32(perfetto::packet::kSequenceFlags, perfetto::packet::kNeedsState);
      if (!told_stacks_[row.stack]) {
        pbf_writer interned(packet, perfetto::packet::kInternedData);
        tell_stack(interned, row.stack);
      }
      const session::Task& task = *profile_.threads[row.thread].task;
      const uint32_t cpu = std::max(row.cpu, 0);
      pbf_writer sample(packet, perfetto::packet::kPerfSample);
      sample.add_uint32(perfetto::sample::kCpu, cpu);
      sample.add_uint32(perfetto::sample::kPid, std::max(raw(task.pid), 0));
      sample.add_uint32(perfetto::sample::kTid, std::max(raw(task.tid), 0));
      sample.add_uint32(perfetto::sample::kCallstack, row.stack);
      sample.add_uint32(perfetto::sample::kCpuMode, raw(row.mode));
      // Perfetto has no period, but a counter for each CPU, whose steps are the periods.
      sample.add_uint64(perfetto::sample::kTimebaseCount, counts_[cpu] += row.weight);
    });
  }

 private:
  void tell_stack(pbf_writer& interned, uint32_t stack) {
    told_stacks_[stack] = true;
    path_.clear();
    for (uint32_t node = stack; node != profile::PrefixTree::kRoot; node = profile_.stacks[node].parent) {
      const uint32_t place = path_.emplace_back(profile_.stacks[node].label);
      if (!told_places_[place]) tell_place(interned, place);
    }
    pbf_writer callstack(interned, perfetto::interned::kCallstack);
    callstack.add_uint32(perfetto::callstack::kId, stack);
    for (auto place = path_.rbegin(); place != path_.rend(); ++place) {
      callstack.add_uint32(perfetto::callstack::kFrame, *place + 1);
    }
  }

  void tell_place(pbf_writer& interned, uint32_t index) {
    told_places_[index] = true;
    const profile::Place& place = profile_.places[index];
    const profile::Function& function = profile_.functions[place.function];
    const uint32_t name = tell_text(interned, perfetto::interned::kFunctionName, valid_utf8(function.name));
    const uint32_t file =
        place.file.empty() ? 0 : tell_text(interned, perfetto::interned::kSourcePath, valid_utf8(place.file));
    const uint32_t mapping = tell_mapping(interned, function.object);
    pbf_writer frame(interned, perfetto::interned::kFrame);
    frame.add_uint32(perfetto::frame::kId, index + 1);
    frame.add_uint32(perfetto::frame::kFunctionName, name);
    frame.add_uint32(perfetto::frame::kMapping, mapping);
    frame.add_uint64(perfetto::frame::kRelativePc, raw(place.offset));
    if (file != 0) frame.add_uint32(perfetto::frame::kSourcePath, file);
    if (place.line != 0) frame.add_uint32(perfetto::frame::kLine, place.line);
  }

  uint32_t tell_mapping(pbf_writer& interned, const symbols::Object* object) {
    const auto [entry, is_new] = mappings_.try_emplace(object, mappings_.size() + 1);
    if (!is_new) return entry->second;
    const std::string path = object != nullptr ? valid_utf8(object->path()) : "[unknown]";
    std::vector<uint32_t> parts;
    for (const std::string_view part : split(path, '/')) {
      parts.push_back(tell_text(interned, perfetto::interned::kMappingPath, std::string(part)));
    }
    const bool has_build_id = object != nullptr && !object->build_id().empty();
    const std::string_view build_id = has_build_id ? as_text(object->build_id().bytes()) : "";
    const uint32_t build_id_number = tell_text(interned, perfetto::interned::kBuildId, std::string(build_id));
    pbf_writer mapping(interned, perfetto::interned::kMapping);
    mapping.add_uint32(perfetto::mapping::kId, entry->second);
    mapping.add_uint32(perfetto::mapping::kBuildId, build_id_number);
    for (const uint32_t part : parts) mapping.add_uint32(perfetto::mapping::kPathId, part);
    return entry->second;
  }

  uint32_t tell_text(pbf_writer& interned, uint32_t table, const std::string& text) {
    const auto [entry, is_new] = texts_.try_emplace({table, text}, texts_.size() + 1);
    if (is_new) {
      pbf_writer string(interned, table);
      string.add_uint32(perfetto::interned_string::kId, entry->second);
      string.add_bytes(perfetto::interned_string::kText, text);
    }
    return entry->second;
  }

  const profile::StackProfile& profile_;
  PerfettoPackets& packets_;
  uint32_t sequence_;
  std::vector<bool> told_stacks_, told_places_;
  absl::flat_hash_map<const symbols::Object*, uint32_t> mappings_;
  absl::flat_hash_map<std::pair<uint32_t, std::string>, uint32_t> texts_;
  absl::flat_hash_map<uint32_t, uint64_t> counts_;
  std::vector<uint32_t> path_;
};

}  // namespace

void write_perfetto_samples(const profile::StackProfile& profile, PerfettoPackets& packets) {
  std::vector<std::unique_ptr<PerfettoSequence>> sequences(profile.events.size());
  for (const profile::SampleRow& row : profile.rows) {
    if (!sequences[row.event]) sequences[row.event] = std::make_unique<PerfettoSequence>(profile, row.event, packets);
    sequences[row.event]->add(row);
  }
}

}  // namespace perfly::output
