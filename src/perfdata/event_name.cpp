#include "perfdata/event_name.h"

#include <fmt/core.h>

#include <span>

namespace perfly::perfdata {
namespace {

// clang-format off
constexpr std::string_view kHardwareEventNames[] = {
    "cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses", "bus-cycles",
    "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
constexpr std::string_view kSoftwareEventNames[] = {
    "cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults", "major-faults",
    "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches"};
// clang-format on

std::string name_at(std::span<const std::string_view> names, uint64_t index, std::string_view otherwise) {
  return std::string(index < names.size() ? names[index] : otherwise);
}

std::string cache_event_name(uint64_t config) {
  constexpr std::string_view kCaches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
  constexpr std::string_view kAccesses[] = {"loads", "stores", "prefetches"};
  constexpr std::string_view kMisses[] = {"load-misses", "store-misses", "prefetch-misses"};
  const uint8_t cache = config;
  const uint8_t operation = config >> 8;
  const uint8_t result = config >> 16;
  if (cache >= std::size(kCaches) || operation >= std::size(kAccesses) || result > 1) return "invalid-cache";
  return fmt::format("{}-{}", kCaches[cache], (result == 0 ? kAccesses : kMisses)[operation]);
}

std::string breakpoint_name(const Attr& attr) {
  return fmt::format("mem:{:#x}:{}{}{}", attr.config1, (attr.bp_type & 1) != 0 ? "r" : "",
                     (attr.bp_type & 2) != 0 ? "w" : "", (attr.bp_type & 4) != 0 ? "x" : "");
}

std::string name_modifiers(const Attr& attr) {
  std::string letters;
  const auto unless_excluded = [&](AttrFlag exclusion, char letter) {
    if (!attr.has(exclusion)) letters += letter;
  };
  if (attr.has(AttrFlag::ExcludeKernel) || attr.has(AttrFlag::ExcludeUser) || attr.has(AttrFlag::ExcludeHypervisor)) {
    unless_excluded(AttrFlag::ExcludeKernel, 'k');
    unless_excluded(AttrFlag::ExcludeUser, 'u');
    unless_excluded(AttrFlag::ExcludeHypervisor, 'h');
  }
  letters.append(attr.precise_ip(), 'p');
  if (attr.has(AttrFlag::ExcludeHost) || attr.has(AttrFlag::ExcludeGuest) != letters.empty()) {
    unless_excluded(AttrFlag::ExcludeHost, 'H');
    unless_excluded(AttrFlag::ExcludeGuest, 'G');
  }
  return letters.empty() ? "" : ":" + letters;
}

}  // namespace

bool has_generic_name(const Attr& attr) {
  return attr.type == event_type::kHardware || attr.type == event_type::kSoftware || attr.type == event_type::kCache;
}

std::string name_from_attr(const Attr& attr) {
  switch (attr.type) {
    case event_type::kHardware:  // the high half names the PMU on hybrid processors
      return name_at(kHardwareEventNames, attr.config & 0xffffffff, "unknown-hardware") + name_modifiers(attr);
    case event_type::kSoftware:
      return name_at(kSoftwareEventNames, attr.config, "unknown-software") + name_modifiers(attr);
    case event_type::kCache:
      return cache_event_name(attr.config) + name_modifiers(attr);
    case event_type::kRaw:
      return fmt::format("raw {:#x}{}", attr.config, name_modifiers(attr));
    case event_type::kBreakpoint:
      return breakpoint_name(attr) + name_modifiers(attr);
    case event_type::kTracepoint:
      return fmt::format("unknown tracepoint {}", attr.config);
    default:
      return fmt::format("unknown attr type: {}", attr.type);
  }
}

}  // namespace perfly::perfdata
