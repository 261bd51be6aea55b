#include "record/open_capture.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "capture/sampling/sampled_events.h"
#include "perfdata/event_name.h"
#include "record/calls/call_plan.h"
#include "record/probe/stack_probe.h"
#include "record/unwinding/stack_copies.h"
#include "record/unwinding/unwinding_capture.h"

namespace perfly::record {
namespace {

// Each uses those before it.
struct CaptureParts {
  std::unique_ptr<StackProbe> probe;
  std::unique_ptr<RuntimeSet> runtimes;
  std::unique_ptr<capture::Capture> capture;
};

std::shared_ptr<capture::Capture> open_with(std::unique_ptr<StackProbe> probe, capture::CaptureOptions options,
                                            std::vector<capture::EventSpec> events, RecorderNeeds needs,
                                            Diagnostics& diagnostics) {
  // A forked child of the host has none of the threads, and shares the BPF maps and the files with its parent.
  const std::shared_ptr<CaptureParts> parts(new CaptureParts{std::move(probe)}, [owner = getpid()](CaptureParts* all) {
    if (getpid() == owner) delete all;
  });
  const bool unwinds = std::ranges::any_of(events, [](const auto& event) { return event.unwinding.has_value(); });
  parts->runtimes = std::make_unique<RuntimeSet>(diagnostics, unwinds, parts->probe.get());
  parts->runtimes->prepare(options);
  const bool finds_blocked_threads = options.sampling.off_cpu && !options.target.follows_command();
  if (unwinds || options.sampling.off_cpu_threshold != 0 || finds_blocked_threads || needs.time_marks) {
    plan_stack_copies(events, parts->probe.get(), options, diagnostics);
    if (options.sampling.calls) plan_call_stacks(events, options);
    parts->capture =
        std::make_unique<UnwindingCapture>(options, std::move(events), parts->probe.get(), *parts->runtimes, needs);
  } else {
    parts->capture = std::make_unique<capture::Capture>(std::move(options), std::move(events), diagnostics);
  }
  return {parts, parts->capture.get()};
}

std::shared_ptr<capture::Capture> open_for_calls(capture::CaptureOptions options,
                                                 std::vector<capture::EventSpec> events, RecorderNeeds needs,
                                                 Diagnostics& diagnostics) {
  try {
    return open_with(load_stack_probe(WaitWatch::None, true), options, std::move(events), needs, diagnostics);
  } catch (const Error& refusal) {
    options.sampling.calls.reset();
    options.sampling.call_graph = capture::parse_call_graph("fp");
    // A refusal that is not about BPF comes again.
    auto opened = open_with(nullptr, options, capture::sampled_events(options, diagnostics), needs, diagnostics);
    diagnostics.warn(std::string("without BPF, stacks follow frame pointers and may be cut: ") + refusal.what());
    return opened;
  }
}

std::unique_ptr<StackProbe> load_probe_for_waits(const capture::CaptureOptions& options) {
  if (!can_probe_time_waits(options)) return load_stack_probe(WaitWatch::Beginnings);
  try {
    return load_stack_probe(WaitWatch::Ends);
  } catch (const Error&) {
    // Not every kernel lets a program run at the start of a function.
    return load_stack_probe(WaitWatch::Beginnings);
  }
}

}  // namespace

std::shared_ptr<capture::Capture> open_capture(const capture::CaptureOptions& options, Diagnostics& diagnostics,
                                               RecorderNeeds needs) {
  std::vector<capture::EventSpec> events = capture::sampled_events(options, diagnostics);
  if (options.sampling.calls) return open_for_calls(options, std::move(events), needs, diagnostics);
  const auto open_without_probe = [&] { return open_with(nullptr, options, events, needs, diagnostics); };
  if (std::ranges::none_of(events, can_be_probed)) return open_without_probe();
  const bool watches_waits = std::ranges::any_of(events, [](const capture::EventSpec& event) {
    return event.name == perfdata::kOffCpuEventName && can_be_probed(event);
  });
  try {
    return open_with(watches_waits ? load_probe_for_waits(options) : load_stack_probe(WaitWatch::None), options, events,
                     needs, diagnostics);
  } catch (const Error& error) {
    // Nothing has run yet. A refusal that is not about BPF will come again.
    auto opened = open_without_probe();
    if (geteuid() == 0)
      diagnostics.warn(std::string("stacks are copied without BPF, so the deepest may be cut: ") + error.what());
    return opened;
  }
}

}  // namespace perfly::record
