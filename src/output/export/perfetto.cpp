#include "output/export/perfetto.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "output/export/perfetto_calls.h"
#include "output/export/perfetto_samples.h"
#include "sched/state_history.h"

namespace perfly::output {
namespace {

using PerfettoState = perfetto::task_state::State;

// Perfetto cannot leave a thread without a state, so what is not known is shown as stopped.
PerfettoState perfetto_state_of(sched::Activity activity) {
  switch (activity) {
    case sched::Activity::Running:
      return PerfettoState::Running;
    case sched::Activity::Waiting:
      return PerfettoState::Runnable;
    case sched::Activity::Sleeping:
    case sched::Activity::Idle:
      return PerfettoState::Sleeping;
    case sched::Activity::Uninterruptible:
      return PerfettoState::Uninterruptible;
    case sched::Activity::Other:
    case sched::Activity::Unknown:
      break;
  }
  return PerfettoState::Stopped;
}

struct StateChange {
  uint64_t time;
  const sched::Thread* thread;
  PerfettoState state;
  int32_t cpu;
};

// Perfetto ends a stay only on the CPU that the next change names, so each names the CPU where the thread ran last.
void add_state_changes(const sched::ThreadHistory& history, std::vector<StateChange>& changes) {
  int32_t cpu = 0;
  const auto add = [&](uint64_t time, PerfettoState state) { changes.push_back({time, &history.thread, state, cpu}); };
  const sched::ThreadHistory::Span* previous = &history.spans.front();
  for (const sched::ThreadHistory::Span& span : history.spans) {
    const bool runs = span.activity == sched::Activity::Running;
    if (previous->end < span.start) {
      add(previous->end, PerfettoState::Stopped);
    } else if (runs && previous != &span && previous->activity == sched::Activity::Running) {
      add(span.start, PerfettoState::Runnable);
    }
    if (runs) cpu = span.cpu;
    add(span.start, perfetto_state_of(span.activity));
    previous = &span;
  }
  add(previous->end, history.died ? PerfettoState::Dead : PerfettoState::Stopped);
}

void write_perfetto_states(std::span<const sched::ThreadHistory> histories, PerfettoPackets& packets) {
  std::vector<StateChange> changes;
  for (const sched::ThreadHistory& history : histories) add_state_changes(history, changes);
  // At a switch, one thread must leave the CPU before the other takes it.
  std::ranges::stable_sort(changes, {}, [](const StateChange& change) {
    return std::pair(change.time, change.state == PerfettoState::Running);
  });
  for (const StateChange& change : changes) {
    packets.add(PerfettoPackets::kMainSequence, change.time, [&](protozero::pbf_writer& packet) {
      protozero::pbf_writer event(packet, perfetto::packet::kTaskState);
      event.add_int32(perfetto::task_state::kCpu, change.cpu);
      event.add_string(perfetto::task_state::kComm, valid_utf8(change.thread->name));
      event.add_int64(perfetto::task_state::kTid, raw(change.thread->tid));
      event.add_uint32(perfetto::task_state::kState, raw(change.state));
    });
  }
}

void write_perfetto_threads(const profile::StackProfile& profile, std::span<const sched::ThreadHistory> histories,
                            PerfettoPackets& packets) {
  std::map<Tid, std::pair<Pid, std::string_view>> threads;
  for (const sched::ThreadHistory& history : histories) {
    threads[history.thread.tid] = {history.thread.pid, history.thread.name};
  }
  for (const auto& [task, comm] : profile.threads) threads[task->tid] = {task->pid, *task->last_name};

  packets.add(PerfettoPackets::kMainSequence, profile.rows.front().time, [&](protozero::pbf_writer& packet) {
    protozero::pbf_writer tree(packet, perfetto::packet::kProcessTree);
    for (const auto& [tid, details] : threads) {
      const auto [pid, name] = details;
      if (raw(tid) <= 0 || pid == Pid::None) continue;
      if (tid == main_thread_of(pid)) {
        protozero::pbf_writer process(tree, perfetto::process_tree::kProcess);
        process.add_int32(perfetto::process::kPid, raw(pid));
        process.add_string(perfetto::process::kCommandLine, valid_utf8(name));
      }
      protozero::pbf_writer thread(tree, perfetto::process_tree::kThread);
      thread.add_int32(perfetto::thread::kTid, raw(tid));
      thread.add_int32(perfetto::thread::kPid, raw(pid));
      thread.add_string(perfetto::thread::kName, valid_utf8(name));
    }
  });
}

}  // namespace

profile::StackProfile write_perfetto(session::Session& session, profile::StackProfileOptions options,
                                     const Output& output) {
  PerfettoPackets packets(output);
  sched::HistoryRecorder recorder(session, options.plan);
  std::optional<PerfettoCalls> calls;
  if (PerfettoCalls::has_calls(session.header())) {
    options.plan.stages.push_back(&calls.emplace(session, packets));
    options.plan.side_band = true;
  }
  options.detail = profile::Detail::Instructions;
  options.rows = true;
  profile::StackProfile profile = profile::collect_stacks(session, options);
  if (profile.rows.empty()) return profile;

  const std::vector<sched::ThreadHistory> histories = recorder.take();
  write_perfetto_threads(profile, histories, packets);
  write_perfetto_states(histories, packets);
  write_perfetto_samples(profile, packets);
  packets.flush();
  return profile;
}

}  // namespace perfly::output
