// The data is a JSON description and a compressed stream of varints. web/view/model/profile.js reads both.
#include "export/page/page.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "export/command_text.h"
#include "export/compress.h"
#include "export/embedded.h"
#include "export/markup.h"
#include "export/varint.h"
#include "samples/off_cpu.h"

namespace perfly::exports {

profile::ProfileOptions Page::profile_options(const samples::Query& query) {
  // Without its inlined frames, a function would get the lines of what is inlined into it.
  return {.detail = query.options().stacks.inlined ? profile::Detail::Line : profile::Detail::Function,
          .threads = profile::ThreadDetail::Task,
          .timeline = true,
          .checkup = true};
}

void Page::add(profile::Profile& profile, const RecordedActivity& activity) {
  const profile::JoinedProfile joined(profile);
  add_recording(joined, activity, Side::After);
  add_sampled_events(joined);
}

void Page::add_events(profile::Profile& profile) { add_sampled_events(profile::JoinedProfile(profile)); }

void Page::add_run(profile::Profile& profile, const RecordedActivity& activity, uint32_t event, Side side) {
  const profile::JoinedProfile joined(profile);
  add_recording(joined, activity, side);
  if (events_.empty()) add_event(profile, event);
  std::vector<int32_t> targets(profile.events.size(), -1);
  targets[event] = 0;
  add_samples(joined, targets, side);
}

void Page::add_warning(const Diagnostic& warning) {
  // Several runs mostly have the same ones.
  if (std::ranges::count(findings_, warning.text(), &profile::Finding::problem) == 0)
    findings_.push_back({.problem = warning.text()});
}

void Page::add_recording(const profile::JoinedProfile& profile, const RecordedActivity& activity, Side side) {
  const perfdata::Header& header = profile.source.query->header();
  command_ = command_text(header.command_line, options_.whole_commands);
  machine_ = {header.machine.hostname, header.machine.os_release, header.machine.arch_name};
  std::erase(machine_, "");
  origin_ = profile.timeline.front().time;
  for (const sched::ThreadHistory& history : activity.histories)
    origin_ = std::min(origin_, history.spans.front().start);
  origin_ -= origin_ % 1000;
  thread_of_task_ = threads_.add({profile, activity, side, origin_, options_.whole_commands});
  wait_starts_.clear();
  for (const RecordedWait& wait : activity.waits) wait_starts_.emplace(wait.task, wait.start);

  if (runs_[raw(side)]++ > 0) return;
  for (profile::Finding finding : profile.source.checkup->findings) {
    if (options_.compares) finding.problem.insert(0, side == Side::Before ? "Before: " : "After: ");
    findings_.push_back(std::move(finding));
  }
}

void Page::add_event(const profile::Profile& profile, uint32_t event) {
  events_.push_back({.name = profile.events[event].name,
                     .is_time = profile.events.is_time(event),
                     .has_intervals = profile.events[event].weighs_time});
}

void Page::add_sampled_events(const profile::JoinedProfile& profile) {
  std::vector<int32_t> targets(profile.source.events.size(), -1);
  for (const uint32_t event : profile.source.sampled_events()) {
    targets[event] = static_cast<int32_t>(events_.size());
    add_event(profile.source, event);
  }
  add_samples(profile, targets, Side::After);
}

void Page::add_samples(const profile::JoinedProfile& profile, std::span<const int32_t> targets, Side side) {
  const std::vector<uint32_t> stacks = code_.add(profile, side);
  std::vector<uint64_t> untimed = profile.untimed;
  for (const profile::JoinedProfile::Sample& sample : profile.timeline) {
    const profile::Context& context = profile.contexts[sample.context];
    if (targets[context.event] < 0) continue;
    Event& event = events_[targets[context.event]];
    event.has_stacks |= profile.source.totals[context.event].has_stacks;
    const bool has_time = untimed[context.event] == 0;
    if (!has_time) --untimed[context.event];
    int32_t& thread = thread_of_task_.at(context.task->index);
    if (thread == PageThreads::kNone) thread = threads_.add_alone(*context.task, side);
    // Of wall time, a running sample weighs what its thread ran before it. That must not reach into the next wait.
    const bool is_running = event.name == samples::kWallEventName && !wait_starts_.empty() &&
                            !wait_starts_.contains({context.task->index, sample.time});
    (has_time ? event.timed : event.untimed)
        .push_back({has_time ? sample.time - std::min(sample.time, origin_) : 0, sample.period, stacks[sample.stack],
                    static_cast<uint32_t>(thread), static_cast<uint32_t>(std::max(sample.cpu, -1)) + 1,
                    event.has_intervals && !is_running});
  }
}

void Page::describe(JsonWriter& json, Diagnostics& diagnostics) const {
  json.begin_object().field("title", displayable(options_.title)).field("command", displayable(command_));
  json.key("opening").begin_object().field("inverted", options_.inverted);
  json.field("fullNames", options_.full_names).end_object();
  json.field("origin", origin_ / 1000).key("machine").begin_array();
  for (const std::string& fact : machine_) json.value(displayable(fact));
  json.end_array().key("runs").begin_array().value(runs_[0]).value(runs_[1]).end_array().key("events").begin_array();
  for (const Event& event : events_) {
    json.begin_object().field("name", displayable(event.name)).field("isTime", event.is_time);
    json.field("hasIntervals", event.has_intervals).field("untimed", event.untimed.size());
    json.field("hasStacks", event.has_stacks).field("count", event.untimed.size() + event.timed.size()).end_object();
  }
  json.end_array();
  annotate::SourceFiles sources(options_.sources, options_.symfs);
  code_.describe(json, options_.source_text ? &sources : nullptr, diagnostics);
  threads_.describe(json);
  json.key("findings").begin_array();
  for (const profile::Finding& finding : findings_) {
    json.begin_object().field("object", displayable(finding.object)).field("share", finding.share);
    json.field("problem", displayable(finding.problem)).field("remedy", displayable(finding.remedy)).end_object();
  }
  json.end_array().end_object();
}

// Column by column, which compresses best.
TextBuffer Page::numbers() const {
  TextBuffer out;
  code_.append_numbers(out);
  for (const Event& event : events_) {
    const auto append_column = [&](auto value_of) {
      for (const Sample& sample : event.untimed) append_varint(out, value_of(sample));
      for (const Sample& sample : event.timed) append_varint(out, value_of(sample));
    };
    // A range cuts an interval exactly, but for an instant microseconds will do.
    const uint64_t tick = event.has_intervals ? 1 : 1000;
    uint64_t previous = 0;
    append_column([&](const Sample& sample) {
      const uint64_t ticks = sample.time / tick;
      return ticks - std::exchange(previous, ticks);
    });
    append_column([](const Sample& sample) { return sample.period; });
    append_column([](const Sample& sample) { return sample.stack; });
    append_column([](const Sample& sample) { return sample.thread; });
    append_column([](const Sample& sample) { return sample.cpu; });
    if (event.has_intervals) append_column([](const Sample& sample) { return sample.lasts ? 1U : 0U; });
  }
  threads_.append_numbers(out);
  return out;
}

void Page::write(const Output& output, Diagnostics& diagnostics) {
  if (options_.compares) std::ranges::stable_sort(events_.front().timed, {}, &Sample::time);
  TextBuffer out, description;
  JsonWriter json(description);
  describe(json, diagnostics);

  // Only the template is searched for {{slots}}, never what fills them.
  std::string_view rest = embedded::view_page();
  for (size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    const size_t close = rest.find("}}", open);
    const std::string_view slot = rest.substr(open + 2, close - open - 2);
    out.append(rest.substr(0, open));
    rest.remove_prefix(close + 2);
    if (slot == "title") append_markup_text(out, options_.title);
    if (slot == "style") out.append(embedded::view_style());
    if (slot == "script") out.append(embedded::view_script());
    if (slot == "description") append_json_in_markup(out, description.view());
    if (slot == "numbers") out.append(absl::Base64Escape(gzip(numbers().view())));
  }
  out.append(rest);
  output.flush(out);
}

}  // namespace perfly::exports
