#include "record/calls/call_plan.h"

#include <algorithm>
#include <ctime>

#include "base/text.h"
#include "capture/probes/host_arch.h"
#include "record/probe/wire.h"
#include "symbols/elf_file.h"

namespace perfly::record {
namespace {

using capture::EventSpec;

// Its place in struct pt_regs.
std::optional<uint8_t> saved_register_named(std::string_view name) {
#if defined(__x86_64__)
  constexpr std::string_view kNames[] = {"%r15", "%r14", "%r13", "%r12", "%bp", "%bx", "%r11", "%r10", "%r9", "%r8",
                                         "%ax",  "%cx",  "%dx",  "%si",  "%di", "",    "%ip",  "",     "",    "%sp"};
  const auto* found = std::ranges::find(kNames, name == "$retval" ? "%ax" : name);
  if (name.empty() || found == std::end(kNames)) return std::nullopt;
  return found - kNames;
#else
  if (name == "$retval") return 0;
  if (name == "%sp") return kSavedStackPointer;
  const auto number = name.starts_with("%x") ? parse_unsigned(name.substr(2)) : std::nullopt;
  return number && *number < kSavedStackPointer ? std::optional<uint8_t>(*number) : std::nullopt;
#endif
}

// As in "size=+16(-8(%bp)):u32".
std::optional<call_fetch> parse_call_fetch(std::string_view text) {
  text.remove_prefix(text.find('=') + 1);
  const size_t colon = std::min(text.find(':'), text.size());
  const std::string_view type = colon < text.size() ? text.substr(colon + 1) : "x64";
  const bool is_integer = type.starts_with('u') || type.starts_with('s') || type.starts_with('x');
  const uint64_t bits = is_integer ? parse_unsigned(type.substr(1)).value_or(0) : 0;
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) return std::nullopt;

  call_fetch fetch{.size = static_cast<uint8_t>(bits / 8)};
  text = text.substr(0, colon);
  while (text.ends_with(')') && (text[0] == '+' || text[0] == '-')) {
    const size_t open = text.find('(');
    const std::optional<uint64_t> distance = parse_unsigned(text.substr(1, open - 1), 0);
    if (!distance || *distance > INT32_MAX || fetch.steps == kMostFetchSteps) return std::nullopt;
    fetch.offsets[fetch.steps++] = static_cast<int32_t>(*distance) * (text[0] == '-' ? -1 : 1);
    text = text.substr(open + 1, text.size() - open - 2);
  }
  std::reverse(fetch.offsets, fetch.offsets + fetch.steps);
  const std::optional<uint8_t> saved = saved_register_named(text);
  if (!saved) return std::nullopt;
  fetch.saved_register = *saved;
  return fetch;
}

std::string_view fields_of_location(std::string_view location) {
  return location.substr(std::min(location.find(' '), location.size()));
}

std::optional<call_probe> parse_call_probe(const EventSpec& event) {
  if (!event.probe || event.probe->in_kernel || !event.filter.empty()) return std::nullopt;
  const std::string_view first = event.probe->locations.front(), fields = fields_of_location(first);
  if (std::ranges::any_of(event.probe->locations, [&](const auto& each) { return fields_of_location(each) != fields; }))
    return std::nullopt;
  const std::string path(first.substr(0, first.rfind(':', first.size() - fields.size())));
  if (symbols::ElfFile(path).arch() != capture::host_arch()) return std::nullopt;

  // On x86 a call pushes its return address, which a uretprobe finds gone, and the frame pointer is saved below that.
  constexpr int8_t kWord = 8;
  call_probe probe{.is_return = event.name.starts_with("uretprobe:")};
  bool has_frame = false;
  for (const std::string_view field : split(fields, ' ')) {
    if (field.empty()) continue;
    const std::optional<call_fetch> fetch = parse_call_fetch(field);
    if (!fetch || probe.field_count == kMostCallFields) return std::nullopt;
    probe.fields[probe.field_count++] = *fetch;
    const bool is_frame_pointer = field.starts_with("frame_pointer=");
    if (!is_frame_pointer && !field.starts_with("stack_pointer=")) continue;
    has_frame = true;
    probe.frame_register = fetch->saved_register;
    if (is_frame_pointer) probe.frame_offset = kWord;
    if (event.probe->on_return && capture::host_arch() == Arch::X86_64) probe.frame_offset = -kWord;
  }
  return has_frame ? std::optional(probe) : std::nullopt;
}

// "./server:parse" of "uprobe:./server:parse" and of "uretprobe:./server:parse/call-graph=no/"; otherwise empty.
std::string_view function_of_event(std::string_view name) {
  if (!name.starts_with("uprobe:") && !name.starts_with("uretprobe:")) return {};
  name = name.substr(0, name.find('/', name.rfind(':')));
  return name.substr(name.find(':') + 1);
}

// BPF runs in each process that has the probe's breakpoints, on any CPU and in any of its threads.
bool may_keep_only_slow_stacks(const capture::CaptureOptions& options) {
  const capture::Target& target = options.target;
  const auto& calls = options.sampling.calls;
  return calls && calls->slowest && *calls->slowest <= kMostSlowCalls && options.sampling.clock == CLOCK_MONOTONIC &&
         target.follows_children() && target.tids.empty() && target.cpus.empty() && target.cgroups.empty();
}

}  // namespace

std::optional<call_probe> plan_call_probe(const EventSpec& event, std::span<const EventSpec* const> all,
                                          const capture::CaptureOptions& options) {
  const std::string_view function = function_of_event(event.name);
  if (function.empty() || !may_keep_only_slow_stacks(options) || all.size() > kMostCallProbes) return std::nullopt;
  std::vector<size_t> halves;
  for (size_t index = 0; index < all.size(); ++index) {
    if (function_of_event(all[index]->name) == function) halves.push_back(index);
  }
  if (halves.size() != 2) return std::nullopt;
  const auto start = parse_call_probe(*all[halves[0]]), end = parse_call_probe(*all[halves[1]]);
  if (!start || !end || start->is_return || !end->is_return) return std::nullopt;
  call_probe probe = all[halves[0]] == &event ? *start : *end;
  probe.function = halves[0];
  return probe;
}

void plan_call_stacks(std::span<EventSpec> events, const capture::CaptureOptions& options) {
  using perfdata::AttrFlag;
  std::vector<const EventSpec*> all;
  for (const EventSpec& event : events) all.push_back(&event);
  for (EventSpec& event : events) {
    if (plan_call_probe(event, all, options)) {
      // Either half may get a stack, and the kernel makes none.
      event.unwinding.emplace();
      event.attr.sample_type = kCallSampleType;
      event.attr.set(AttrFlag::ExcludeCallchainKernel);
      event.attr.set(AttrFlag::ExcludeCallchainUser);
    }
    if (event.unwinding && !event.unwinding->has_chosen_size) event.attr = event.attr_without_copy();
  }
}

}  // namespace perfly::record
