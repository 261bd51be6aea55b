#include "cli/kernel/kernel_recording.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "capture/kernel/tracefs.h"
#include "samples/kernel/kernel_events.h"

namespace perfly::cli {
namespace {

bool ends_what_began(std::string_view tracepoint) {
  return tracepoint.ends_with("_end") || tracepoint.ends_with("free") || tracepoint == "kvm:kvm_entry";
}

std::vector<std::string> existing_tracepoints(std::vector<std::string> names) {
  const std::string first = names.front();
  capture::Tracefs tracefs;
  std::erase_if(names, [&tracefs](const std::string& name) {
    const size_t colon = name.find(':');
    return tracefs.find(name.substr(0, colon), name.substr(colon + 1)).empty();
  });
  if (!names.empty()) return names;
  const char* cause = first.starts_with("lock:")  ? ", which came with Linux 5.19"
                      : first.starts_with("kvm:") ? "; its module kvm is not loaded"
                                                  : "";
  throw Error(ErrorKind::Unsupported, fmt::format("this kernel has no tracepoint {}{}", first, cause));
}

// In the kernel's syntax, for sorted CPUs.
std::string filter_of_cpus(const std::vector<int>& cpus) {
  std::vector<std::string> ranges;
  for (size_t first = 0, end = 1; first < cpus.size(); first = end++) {
    while (end < cpus.size() && cpus[end] == cpus[end - 1] + 1) ++end;
    ranges.push_back(fmt::format("(CPU >= {} && CPU <= {})", cpus[first], cpus[end - 1]));
  }
  return join(ranges, " || ");
}

}  // namespace

void choose_only_derived_events(samples::FilterOptions& filter) {
  const auto is_recorded = [](const std::string& event) { return samples::tracepoints_behind(event).empty(); };
  if (std::ranges::all_of(filter.events, is_recorded)) filter.events.clear();
}

void expand_kernel_events(capture::CaptureOptions& capture, Diagnostics& /*diagnostics*/) {
  const auto is_derived = [](const capture::EventRequest& each) {
    return !samples::tracepoints_behind(each.text).empty();
  };
  if (std::ranges::none_of(capture.events, is_derived)) return;

  // What begins on one CPU often ends on another, so -C chooses only the beginnings.
  std::string on_cpus;
  if (capture::Target& target = capture.target;
      !target.cpus.empty() && std::ranges::all_of(capture.events, is_derived)) {
    on_cpus = filter_of_cpus(capture::cpus_of(target));
    target.cpus.clear();
    target.all_cpus = true;
  }
  for (capture::EventRequest& request : std::exchange(capture.events, {})) {
    if (!is_derived(request)) {
      capture.events.push_back(std::move(request));
      continue;
    }
    for (const std::string& name : existing_tracepoints(samples::tracepoints_behind(request.text)))
      capture.events.push_back({name, ends_what_began(name) ? "" : on_cpus});
  }

  // A release needs no stack. Nor does a wait's end, but perf finds the wait's row by it.
  capture.sampling.fields |= perfdata::sample_bit::kCpu | perfdata::sample_bit::kIdentifier;
  capture.adjust_events = [earlier = capture.adjust_events](std::vector<capture::EventSpec>& events) {
    if (earlier) earlier(events);
    for (capture::EventSpec& event : events) {
      const bool frees = event.name.starts_with("kmem:") && ends_what_began(event.name);
      if (frees && !event.attr.samples(perfdata::sample_bit::kStackUser))
        event.attr.sample_type &= ~perfdata::sample_bit::kCallchain;
    }
  };
}

}  // namespace perfly::cli
