#include "format/sched/worst_delays_report.h"

#include "base/text.h"
#include "format/sched/common.h"

namespace perfly::format {
namespace {

void append_wake_link(TextBuffer& out, const sched::WakeLink& link) {
  const std::string waker = sched_thread_label(link.waker);
  out.append(link.is_first ? "started by " : "woken by ");
  if (link.context == sched::WakeContext::Thread) {
    out.print("{} on CPU {}", waker, link.cpu);
  } else {
    out.print("{} on CPU {} ({})", link.context == sched::WakeContext::Interrupt ? "an interrupt" : "a softirq",
              link.cpu, link.waker.is_idle() ? "idle" : "running " + waker);
  }
}

void append_delay_cause(TextBuffer& out, const sched::ExplainedDelay& delay) {
  if (delay.preempted_in) {
    out.print("   it left its CPU while still runnable ({})\n", printable(delay.preempted_in->text));
  }
  for (const sched::WakeLink& link : delay.wakeups) {
    const bool is_last_step = &link == delay.wakeups.data();
    out.append(is_last_step ? "   it was " : "     which was ");
    append_wake_link(out, link);
    if (!is_last_step)
      out.print(", {:.3f} ms earlier", to_milliseconds((&link)[-1].time - std::min(link.time, (&link)[-1].time)));
    out.append('\n');
  }
}

void append_delay_holders(TextBuffer& out, const sched::ExplainedDelay& delay) {
  constexpr size_t kMostShown = 8;
  const auto append_share = [&](uint64_t time) {
    out.print("   {:12.3f} ms {:5.1f}%  ", to_milliseconds(time),
              100.0 * static_cast<double>(time) / static_cast<double>(delay.end - delay.start));
  };
  out.append("   meanwhile the CPU was held by\n");
  uint64_t rest = 0;
  for (size_t index = 0; index < delay.holders.size(); ++index) {
    const sched::CpuHolder& holder = delay.holders[index];
    if (index >= kMostShown) {
      rest += holder.time;
      continue;
    }
    append_share(holder.time);
    if (holder.thread.is_idle()) {
      out.print("nobody: CPU {} was idle\n", holder.cpu);
    } else {
      out.print("{} on CPU {}, priority {}{}\n", sched_thread_label(holder.thread), holder.cpu, holder.priority,
                holder.stays > 1 ? fmt::format(", {} times", holder.stays) : "");
    }
  }
  if (rest > 0) {
    append_share(rest);
    out.print("{} more\n", delay.holders.size() - kMostShown);
  }
  if (delay.unexplained > 0) {
    append_share(delay.unexplained);
    out.append("(not recorded)\n");
  }
}

void write_explained_delay(JsonWriter& json, const sched::ExplainedDelay& delay) {
  json.begin_object();
  write_sched_thread(json, delay.thread);
  json.field("start_ns", delay.start).field("end_ns", delay.end).field("delay_ns", delay.end - delay.start);
  json.field("has_ended", delay.has_ended).field("cpu", delay.cpu).key("preempted_in");
  delay.preempted_in ? json.value(delay.preempted_in->text) : json.null();
  json.key("wakeups").begin_array();
  for (const sched::WakeLink& link : delay.wakeups) {
    json.begin_object();
    write_sched_thread(json, link.waker);
    json.field("time", link.time).field("cpu", link.cpu).field("context", name_of(link.context));
    json.field("is_first", link.is_first).end_object();
  }
  json.end_array().key("holders").begin_array();
  for (const sched::CpuHolder& holder : delay.holders) {
    json.begin_object();
    write_sched_thread(json, holder.thread);
    json.field("cpu", holder.cpu).field("priority", holder.priority).field("held_ns", holder.time);
    json.field("stays", holder.stays).end_object();
  }
  json.end_array().field("unexplained_ns", delay.unexplained).end_object();
}

}  // namespace

void append_worst_delays_text(TextBuffer& out, const sched::WorstDelays& worst) {
  if (worst.delays.empty()) out.append("No selected thread waited for a CPU.\n");
  for (size_t rank = 1; const sched::ExplainedDelay& delay : worst.delays) {
    if (rank > 1) out.append('\n');
    out.print("{}. {} waited {:.3f} ms for CPU {}, from ", rank++, sched_thread_label(delay.thread),
              to_milliseconds(delay.end - delay.start), delay.cpu);
    append_sched_seconds(out, delay.start, 0);
    out.append(" to ");
    append_sched_seconds(out, delay.end, 0);
    out.append(delay.has_ended ? "\n" : ", and still waited when the recording ended\n");
    append_delay_cause(out, delay);
    append_delay_holders(out, delay);
  }
}

void append_worst_delays_json(TextBuffer& out, const sched::WorstDelays& worst) {
  JsonWriter json(out);
  json.begin_object().key("delays").begin_array();
  for (const sched::ExplainedDelay& delay : worst.delays) write_explained_delay(json, delay);
  json.end_array();
  write_sched_coverage(json, worst.coverage);
  json.end_object().end_line();
}

}  // namespace perfly::format
