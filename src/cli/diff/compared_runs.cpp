#include "cli/diff/compared_runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <numeric>

#include "base/temporary_file.h"
#include "base/text.h"
#include "cli/capture/run_record.h"
#include "cli/kernel/kernel_recording.h"
#include "samples/event_names.h"

namespace perfly::cli {
namespace {

// Modifiers such as ":P" differ between versions of perf, while what is counted does not. So does the default
// clock's name.
uint32_t matching_event(const perfdata::Event& wanted, samples::Query& query) {
  const profile::ProfileEvents events(query, {});
  const auto plain = [](const perfdata::Event& event) {
    const std::string whole = samples::name_of_whole(event);
    const std::string name = event.is_tracepoint() ? whole : whole.substr(0, whole.find(':'));
    return name == "task-clock" ? "cpu-clock" : name;
  };
  std::vector<std::string> names;
  std::optional<uint32_t> alike;
  for (const uint32_t index : query.filter().events()) {
    if (events.counted_as(index) != index) continue;
    if (events[index].name == wanted.name) return index;
    if (!alike && plain(events[index]) == plain(wanted)) alike = index;
    names.push_back(events[index].name);
  }
  if (!alike) {
    throw Error::in_file(ErrorKind::Usage, query.recording().name(),
                         fmt::format("has no event {} to compare; it has {}", wanted.name, join(names, ", ")));
  }
  query.diagnostics().note(fmt::format("comparing the event {} with {}", wanted.name, events[*alike].name));
  return *alike;
}

}  // namespace

void ComparedRuns::read(const std::string& path, const ComparisonOptions& options, const Run* model) {
  Run& run = runs_.emplace_back();
  run.input.path = path;
  run.input.session_options = options.input.session_options;
  count(run, options, model);
}

void ComparedRuns::record(const std::string& command, const std::vector<std::string>& record_options,
                          const ComparisonOptions& options, const Run* model) {
  Run& run = runs_.emplace_back();
  run.file = open_temporary_file();
  run.input.path = descriptor_path(run.file);
  run.input.is_kept = false;
  run.input.points_to_doctor = model == nullptr;
  run.input.session_options = options.input.session_options;
  samples::FilterOptions& filter = run.input.session_options.filter;

  Arguments arguments{"-o", run.input.path, "--no-summary"};
  if (model != nullptr) arguments.emplace_back("--quiet");  // the first run has said it all
  arguments.insert(arguments.end(), record_options.begin(), record_options.end());
  for (const std::string& event : filter.events) arguments.insert(arguments.end(), {"-e", event});
  choose_only_derived_events(filter);
  if (filter.off_cpu || run.input.session_options.wall) {
    if (options.input.session_options.filter.events.empty()) arguments.insert(arguments.end(), {"-e", "cpu-clock"});
    arguments.emplace_back("--off-cpu");
  }
  arguments.insert(arguments.end(), {"--", "/bin/sh", "-c", command});
  const capture::ExitStatus status = run_record(arguments, true, expand_kernel_events);
  if (status.signal == SIGINT || status.signal == SIGTERM) pass_on(status);
  if (status.as_shell_status() != 0) {
    throw Error(ErrorKind::System, fmt::format("'{}' ended with status {}, so nothing was compared", printable(command),
                                               status.as_shell_status()));
  }
  try {
    count(run, options, model);
  } catch (const Error& error) {
    if (error.path() != run.input.path) throw;
    throw Error(error.kind(), "the recording of '" + printable(command) + "'" + (error.what() + error.path().size()));
  }
}

void ComparedRuns::count(Run& run, const ComparisonOptions& options, const Run* model) {
  run.input.force = options.input.force;
  samples::Query& query = run.input.open();
  std::optional<uint32_t> event;
  if (model != nullptr) event = matching_event(model->stacks.profile->events[model->stacks.event], query);

  profile::ProfileOptions wanted{.keys = profile::find_comparison_keys(options.sort, query), .stacks = options.stacks};
  for (const profile::SortKey& key : wanted.keys) wanted.detail = std::max(wanted.detail, key.detail);
  if (model != nullptr && !std::ranges::equal(wanted.keys, model->stacks.profile->options.keys, {},
                                              &profile::SortKey::name, &profile::SortKey::name))
    throw Error(ErrorKind::Usage, "--sort: the recordings' tracepoints have different fields; name those to compare");

  profile::Profile& profile = run.input.collect(query, std::move(wanted));
  run.stacks = event ? profile::EventStacks{&profile, *event} : shown_event(profile);
  if (profile.totals[run.stacks.event].weight.samples == 0) run.input.refuse_without_samples(query);
  weights_.emplace_back(profile, run.stacks.event, options.children);
}

const ComparedRuns::Run& ComparedRuns::middle() const {
  std::vector<size_t> order(runs_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t run) { return weights_[run].total.period(); });
  return runs_[order[order.size() / 2]];
}

uint64_t ComparedRuns::lost() const {
  uint64_t lost = 0;
  for (const Run& run : runs_) lost += run.stacks.profile->query->tally().lost();
  return lost;
}

void ComparedRuns::finish() {
  for (Run& run : runs_) run.input.finish();
}

}  // namespace perfly::cli
