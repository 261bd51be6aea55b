#include "sched/event_layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace perfly::sched {
namespace {

namespace sample_bit = perfdata::sample_bit;

// The first event of a name only, since a second would tell everything twice.
const perfdata::Event* find_sched_event(const perfdata::Header& header, std::string_view name) {
  for (const perfdata::Event& event : header.events) {
    if (event.format != nullptr && event.format->system == "sched" && event.format->name == name) return &event;
  }
  return nullptr;
}

class LayoutMaker {
 public:
  LayoutMaker(const perfdata::Event& event, EventRole role) : format_(*event.format) {
    if (!event.attr.samples(sample_bit::kRaw)) lack = "its fields (record -R)";
    if (!event.attr.samples(sample_bit::kCpu)) lack = "the CPU (record --sample-cpu)";
    if (!event.attr.samples(sample_bit::kTime)) lack = "times (record -T)";
    layout.role = role;
    layout.raw_comes_first = !event.attr.samples(sample_bit::kRead | sample_bit::kCallchain);
    layout.current_tid = optional("common_pid");
    layout.flags = optional("common_flags");
    if (role == EventRole::Switch) {
      subject("prev_pid", "prev_comm");
      layout.priority = optional("prev_prio");
      layout.state = required("prev_state");
      layout.next_tid = required("next_pid");
      layout.next_comm = format_.field("next_comm");
      layout.next_priority = optional("next_prio");
    } else if (role == EventRole::Fork) {
      subject("child_pid", "child_comm");
    } else {
      subject("pid", "comm");
    }
    if (role == EventRole::Wakeup || role == EventRole::FirstWakeup) layout.to_cpu = optional("target_cpu");
    if (role == EventRole::Runtime) layout.runtime = required("runtime");
    if (role == EventRole::Migration) {
      layout.from_cpu = required("orig_cpu");
      layout.to_cpu = required("dest_cpu");
    }
  }

  EventLayout layout;
  std::string lack;  // empty if the event can be used

 private:
  void subject(std::string_view tid, std::string_view comm) {
    layout.tid = required(tid);
    layout.comm = format_.field(comm);
  }
  NumberField optional(std::string_view name) {
    const tracepoint::Field* field = format_.field(name);
    if (field == nullptr || !field->is_integer() || !std::has_single_bit(field->size) || field->size > 8) return {};
    layout.least_size = std::max(layout.least_size, size_t{field->offset} + field->size);
    return {field->offset, static_cast<uint8_t>(field->size), field->is_signed};
  }
  NumberField required(std::string_view name) {
    const NumberField field = optional(name);
    if (field.size == 0) lack = fmt::format("the field {}", name);
    return field;
  }

  const tracepoint::Format& format_;
};

}  // namespace

Bytes EventFields::decoded_raw(const session::Item& item) {
  perfdata::Sample sample;
  // A sample that stands for a count read by another event carries that event's fields.
  return &item.layout_event() == item.event && session::decode_tail(item, sample) ? sample.raw : Bytes{};
}

bool has_switches(const perfdata::Header& header) {
  const perfdata::Event* event = find_sched_event(header, "sched_switch");
  return event != nullptr && LayoutMaker(*event, EventRole::Switch).lack.empty();
}

EventLayouts::EventLayouts(const perfdata::Header& header, const std::string& recording_name)
    : by_event(header.events.size()), switch_event(find_sched_event(header, "sched_switch")) {
  const auto refuse = [&](std::string_view cause) {
    return Error::in_file(ErrorKind::Format, recording_name,
                          fmt::format("{}; record with: perfly sched record -- COMMAND", cause));
  };
  if (switch_event == nullptr) {
    const bool is_named = std::any_of(header.events.begin(), header.events.end(),
                                      [](const perfdata::Event& event) { return event.name == "sched:sched_switch"; });
    throw refuse(is_named ? "the format of sched:sched_switch is missing" : "no sched:sched_switch event was recorded");
  }
  if (const std::string lack = LayoutMaker(*switch_event, EventRole::Switch).lack; !lack.empty()) {
    throw refuse(fmt::format("sched:sched_switch was recorded without {}", lack));
  }

  const auto use = [&](std::string_view name, EventRole role) {
    const perfdata::Event* event = find_sched_event(header, name);
    if (event == nullptr) return false;
    const LayoutMaker maker(*event, role);
    if (maker.lack.empty()) by_event[event->index] = maker.layout;
    return maker.lack.empty();
  };
  use("sched_switch", EventRole::Switch);
  if (!use("sched_waking", EventRole::Wakeup)) use("sched_wakeup", EventRole::Wakeup);
  use("sched_wakeup_new", EventRole::FirstWakeup);
  use("sched_stat_runtime", EventRole::Runtime);
  use("sched_migrate_task", EventRole::Migration);
  use("sched_process_fork", EventRole::Fork);
}

bool EventLayouts::has(EventRole role) const { return std::ranges::count(by_event, role, &EventLayout::role) > 0; }

}  // namespace perfly::sched
