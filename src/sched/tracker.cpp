#include "sched/tracker.h"

#include <fmt/core.h>

#include <algorithm>

#include "perfdata/side_band.h"
#include "session/run_stages.h"

namespace perfly::sched {
namespace {

constexpr uint32_t kMostCpus = 1 << 14;
constexpr int32_t kHardInterruptFlags = 0x08 | 0x40, kSoftInterruptFlag = 0x10;  // of common_flags
// A wake-up on one CPU may overtake, by this much at most, the switch that puts its thread to sleep on another.
constexpr uint64_t kLongestOvertaking = 1'000'000;

Activity activity_after(StateKind kind) {
  constexpr Activity kActivities[] = {
      Activity::Waiting, Activity::Waiting, Activity::Sleeping, Activity::Uninterruptible,
      Activity::Idle,    Activity::Unknown, Activity::Other};
  return kActivities[raw(kind)];
}

bool is_blocked(Activity activity) { return activity >= Activity::Sleeping && activity <= Activity::Other; }

WakeContext context_of(int32_t flags) {
  if ((flags & kHardInterruptFlags) != 0) return WakeContext::Interrupt;
  return (flags & kSoftInterruptFlag) != 0 ? WakeContext::SoftInterrupt : WakeContext::Thread;
}

}  // namespace

Tracker::Tracker(session::Session& session, Observer& observer)
    : session_(session),
      observer_(observer),
      layouts_(session.header(), session.recording().name()),
      states_(*layouts_.switch_event->format) {
  coverage_.has_wakeups = layouts_.has(EventRole::Wakeup);
  coverage_.has_runtime = layouts_.has(EventRole::Runtime);
  add_cpus(std::min(session.header().machine.cpus_available, kMostCpus));
}

void Tracker::join(session::Plan& plan) {
  plan.side_band = true;
  plan.stages.push_back(this);
}

void Tracker::run() {
  session::Plan plan;
  join(plan);
  session::run_stages(session_, std::move(plan));
}

// Field::bytes, made short enough to be inlined at each use for a name in its usual place.
[[gnu::always_inline]] static inline Bytes name_in(const EventFields& fields, const tracepoint::Field* field) {
  const bool is_usual = field != nullptr && field->placement == tracepoint::Placement::Fixed &&
                        fits(field->offset, field->size, fields.raw().size());
  return is_usual ? fields.raw().subspan(field->offset, field->size) : fields.bytes(field);
}

[[gnu::always_inline]] inline ThreadLife& Tracker::life_of(Tid tid, Bytes comm, Cpu& cpu) {
  return tid == Tid{0} ? *cpu.idle : roster_.find(tid, comm);
}

void Tracker::add_cpus(size_t count) {
  while (cpus_.size() < count) cpus_.push_back({&roster_.add_idle(static_cast<int32_t>(cpus_.size()))});
  coverage_.cpu_count = cpus_.size();
}

uint64_t Tracker::earliest_wait() const {
  uint64_t earliest = now_;
  for (const ThreadLife& life : roster_.lives()) {
    if (life.activity == Activity::Waiting && !spans_gap(life)) earliest = std::min(earliest, life.since);
  }
  return earliest;
}

// Lost events may be any thread's. An unpaired switch hides only those of threads that the recorder does not follow.
inline bool Tracker::spans_gap(const ThreadLife& life) const {
  return life.since < last_loss_ || (!life.is_followed && life.since < last_unpaired_);
}

[[gnu::always_inline]] inline void Tracker::end_interval(ThreadLife& life, bool is_known, int32_t cpu) {
  if (life.has_begun && !life.is_dead && now_ > life.since) {
    observer_.on_interval(is_known ? Interval{life.thread, life.since, now_, life.activity, cpu, life.state, life.waker}
                                   : Interval{life.thread, life.since, now_, Activity::Unknown, -1, nullptr, nullptr});
  }
  life.since = now_;
  life.activity = Activity::Unknown;
  life.has_begun = true;
  life.is_dead = false;
  life.state = nullptr;
  life.waker = nullptr;
}

inline void Tracker::leave_cpu(ThreadLife& life, const TaskState& state, bool stay_is_known) {
  life.last_left = now_;
  life.last_left_with = &state;
  life.became_ready = state.stays_runnable() ? now_ : 0;
  life.is_followed = true;
  if (life.thread->is_idle()) return;
  end_interval(life, stay_is_known, life.cpu);
  life.activity = activity_after(state.kind);
  life.state = &state;
  life.is_dead = state.kind == StateKind::Dead;
  life.has_run = true;
  life.has_vanished = false;
}

inline void Tracker::enter_cpu(ThreadLife& life, int32_t cpu) {
  if (life.thread->is_idle()) return;
  const bool is_known = life.activity != Activity::Running && !spans_gap(life);
  if (life.activity == Activity::Waiting && is_known) {
    observer_.on_delay({life.thread, life.since, now_, cpu, life.state});
  } else if (!life.has_begun && last_loss_ == 0 && last_unpaired_ == 0) {
    observer_.on_delay({life.thread, now_, now_, cpu, nullptr});  // it has waited since before the recording
  } else if (is_blocked(life.activity) && life.woken_while_running != 0 &&
             life.since - life.woken_while_running <= kLongestOvertaking) {
    life.activity = Activity::Waiting;
    life.waker = life.early_waker;
    if (is_known) observer_.on_delay({life.thread, life.since, now_, cpu, nullptr, Delay::Kind::Overtaken});
  }
  end_interval(life, is_known, life.activity == Activity::Waiting ? cpu : -1);
  life.activity = Activity::Running;
  life.cpu = cpu;
  life.has_run = true;
  life.woken_while_running = 0;
}

// False if the thread has been seen elsewhere since it took this CPU.
inline bool Tracker::holds_current(const Cpu& cpu, int32_t number) const {
  const ThreadLife* life = cpu.current;
  return life != nullptr &&
         (life == cpu.idle || (life->activity == Activity::Running && life->cpu == number && life->since == cpu.since));
}

std::optional<Slice> Tracker::open_slice(int32_t number) const {
  const Cpu& cpu = cpus_[number];
  // Where switches go missing, a thread that was not seen to leave may well have.
  if (!holds_current(cpu, number) || (!cpu.current->is_followed && last_unpaired_ != 0)) return std::nullopt;
  return Slice{cpu.current->thread, cpu.since, now_, number, cpu.priority, nullptr};
}

// Any event shows who has its CPU, which no switch may have told yet.
void Tracker::find_running(ThreadLife& life, Cpu& cpu, int32_t number) {
  cpu.current = &life;
  cpu.since = now_;
  if (&life == cpu.idle) return;
  end_interval(life, false);
  life.activity = Activity::Running;
  life.cpu = number;
  life.has_run = true;
}

void Tracker::learn_process(ThreadLife& life, const session::Item& item) {
  const session::Thread& sampled = *item.thread;
  if (!roster_.trusts_records() || sampled.tid == Tid::None) return;
  if (sampled.tid == life.tid) {
    if (sampled.pid != Pid::None) roster_.set_pid(life, sampled.pid);
    return;
  }
  roster_.distrust_records();
  session_.diagnostics().note(
      "the recording was made inside a pid namespace; thread ids are those of the host, and process ids are unknown");
}

// For a thread whose last switch is missing, as it is from every recording of chosen tasks.
[[gnu::noinline]] void Tracker::end_at_exit(ThreadLife& life) {
  const uint64_t now = std::exchange(now_, std::max(life.since, life.exited_at));
  const bool ran = life.activity == Activity::Running && cpus_[life.cpu].current == &life;
  if (ran && now_ > life.since)
    observer_.on_slice({life.thread, life.since, now_, life.cpu, cpus_[life.cpu].priority, nullptr});
  end_interval(life, ran, life.cpu);
  life.is_dead = true;
  now_ = now;
}

// A thread that calls exec goes on under the leader's tid, and the dying leader gets the caller's.
[[gnu::noinline]] void Tracker::replace_leader(ThreadLife& caller) {
  const Pid pid = caller.thread->pid;
  const bool runs = caller.activity == Activity::Running && cpus_[caller.cpu].current == &caller;
  if (ThreadLife* leader = roster_.living(main_thread_of(pid))) roster_.renumber(*leader, caller.tid);
  caller.exited_at = now_;
  end_at_exit(caller);

  ThreadLife& heir = roster_.add(main_thread_of(pid), as_bytes(caller.thread->comm));
  roster_.set_pid(heir, pid);
  end_interval(heir, false);
  heir.has_run = true;
  heir.is_followed = caller.is_followed;
  heir.last_left = caller.last_left;
  heir.last_left_with = caller.last_left_with;
  heir.became_ready = caller.became_ready;
  if (!runs) return;
  heir.activity = Activity::Running;
  heir.cpu = caller.cpu;
  cpus_[heir.cpu].current = &heir;
  cpus_[heir.cpu].since = now_;
}

// The tids are exchanged a while before the COMM record tells of it, and either thread may leave its CPU meanwhile.
[[gnu::noinline]] void Tracker::notice_exec(Tid leaving, const TaskState& state, int32_t number) {
  ThreadLife& current = *cpus_[number].current;
  const Pid pid = current.thread->pid;
  if (raw(pid) <= 0 || !holds_current(cpus_[number], number)) return;
  ThreadLife* named = roster_.living(leaving);
  if (leaving == main_thread_of(pid)) {
    if (roster_.knows(leaving) && (named == nullptr || named->exited_at != 0)) replace_leader(current);
  } else if (current.tid == main_thread_of(pid) && current.exited_at != 0 && state.kind == StateKind::Dead) {
    if (named != nullptr && named->thread->pid == pid && named->exited_at == 0) replace_leader(*named);
  }
}

[[gnu::noinline]] void Tracker::take_exec(Pid pid, uint64_t time) {
  const ThreadLife* leader = roster_.living(main_thread_of(pid));
  if (!roster_.knows(main_thread_of(pid)) || (leader != nullptr && leader->exited_at == 0)) return;
  // Every other thread has exited by now.
  const auto caller = std::find_if(roster_.lives().rbegin(), roster_.lives().rend(), [pid](const ThreadLife& life) {
    return life.thread->pid == pid && !life.is_dead && life.exited_at == 0;
  });
  if (caller == roster_.lives().rend()) return;
  now_ = std::max(now_, time);
  replace_leader(*caller);
}

[[gnu::always_inline]] inline void Tracker::take_switch(const session::Batch& batch, const session::Item& item,
                                                        const EventFields& fields, Cpu& cpu) {
  const EventLayout& layout = fields.layout;
  const TaskState& state = states_[fields.number(layout.state)];
  if (cpu.current != nullptr && cpu.current->tid != fields.tid(layout.tid)) [[unlikely]]
    notice_exec(fields.tid(layout.tid), state, fields.cpu);
  ThreadLife& previous = life_of(fields.tid(layout.tid), name_in(fields, layout.comm), cpu);
  ThreadLife& next = life_of(fields.tid(layout.next_tid), name_in(fields, layout.next_comm), cpu);
  const int32_t priority = fields.number_or(layout.priority, 0);
  if (item.thread->tid != previous.tid || item.thread->pid != previous.thread->pid) learn_process(previous, item);

  ++coverage_.switches;
  const bool holds = holds_current(cpu, fields.cpu);
  const bool is_paired = holds && cpu.current == &previous;
  if (is_paired) {
    observer_.on_slice({previous.thread, cpu.since, now_, fields.cpu, priority, &state});
  } else if (cpu.current != nullptr) {
    if (coverage_.unpaired_switches++ == 0) first_unpaired_offset_ = batch.offset_of(item);
    last_unpaired_ = now_;
    if (holds && cpu.current->exited_at != 0) {
      end_at_exit(*cpu.current);
    } else if (holds && cpu.current != cpu.idle) {
      cpu.current->activity = Activity::Unknown;
      cpu.current->has_vanished = true;
      cpu.current->is_followed = false;
      cpu.current->last_left = cpu.current->became_ready = 0;
    }
  }

  Switch change{&item, item.time, fields.cpu, priority, previous.thread, next.thread, &state};
  change.follows_gap = cpu.has_lost_events || (!is_paired && cpu.last_switch != 0);
  if (!change.follows_gap && cpu.last_switch != 0) {
    change.began = cpu.last_switch;
    const auto is_known = [&](uint64_t time) { return time != 0 && (time >= last_loss_ || change.began < last_loss_); };
    if (is_known(previous.last_left)) {
      change.last_left = previous.last_left;
      change.last_left_with = previous.last_left_with;
    }
    if (is_known(previous.became_ready)) change.became_ready = previous.became_ready;
  }
  leave_cpu(previous, state, is_paired);
  enter_cpu(next, fields.cpu);
  cpu = {cpu.idle, &next, now_, now_, fields.number_or(layout.next_priority, 0)};
  observer_.on_switch(change);
}

[[gnu::always_inline]] inline ThreadLife& Tracker::current_life(const session::Item& item, const EventFields& fields,
                                                                Cpu& cpu) {
  Tid tid{fields.number_or(fields.layout.current_tid, 0)};
  if (tid == Tid{0} && item.thread->tid != Tid::None) tid = item.thread->tid;
  if (cpu.current != nullptr && cpu.current->tid == tid) return *cpu.current;
  if (ThreadLife* known = roster_.find_quickly(tid)) return *known;
  const bool takes_name = !roster_.knows(tid) && item.thread->named;
  return life_of(tid, takes_name ? as_bytes(*item.thread->comm) : Bytes{}, cpu);
}

ThreadLife& Tracker::newborn(const EventFields& fields) {
  const Tid tid = fields.tid(fields.layout.tid);
  const Bytes comm = fields.bytes(fields.layout.comm);
  ThreadLife* life = &roster_.find(tid, comm);
  if (life->has_run) {
    if (!life->is_dead) life->exited_at != 0 ? end_at_exit(*life) : end_interval(*life, false);
    life->is_dead = true;
    life = &roster_.add(tid, comm);
  }
  life->is_followed = true;
  return *life;
}

[[gnu::always_inline]] inline void Tracker::take_wakeup(const session::Item& item, const EventFields& fields,
                                                        Cpu& cpu) {
  const EventLayout& layout = fields.layout;
  const bool is_first = layout.role == EventRole::FirstWakeup;
  ThreadLife& woken = is_first ? newborn(fields) : life_of(fields.tid(layout.tid), name_in(fields, layout.comm), cpu);
  const Thread* waker = current_life(item, fields, cpu).thread;
  const WakeContext context = context_of(fields.number_or(layout.flags, 0));
  const Thread* cause = context == WakeContext::Thread ? waker : nullptr;

  if (woken.became_ready == 0 || woken.became_ready < last_loss_) woken.became_ready = now_;
  const bool is_awake =
      woken.activity == Activity::Running || (woken.activity == Activity::Waiting && !spans_gap(woken));
  const bool begins_wait = !is_awake && !woken.has_vanished && !woken.is_dead && &woken != cpu.idle;
  if (begins_wait) {
    end_interval(woken, !spans_gap(woken));
    woken.activity = Activity::Waiting;
    woken.waker = cause;
  } else if (woken.activity == Activity::Running && woken.cpu != fields.cpu) {
    woken.woken_while_running = now_;
    woken.early_waker = cause;
  }
  observer_.on_wakeup(
      {item.time, fields.cpu, fields.number_or(layout.to_cpu, -1), waker, woken.thread, context, is_first},
      begins_wait);
}

void Tracker::take_migration(const session::Item& item, const EventFields& fields, Cpu& cpu) {
  const EventLayout& layout = fields.layout;
  const Thread* moved = life_of(fields.tid(layout.tid), name_in(fields, layout.comm), cpu).thread;
  observer_.on_migration({item.time, fields.cpu, fields.number_or(layout.from_cpu, -1),
                          fields.number_or(layout.to_cpu, -1), current_life(item, fields, cpu).thread, moved});
}

[[gnu::always_inline]] inline void Tracker::take_sample(const session::Batch& batch, const session::Item& item,
                                                        const EventLayout& layout) {
  const EventFields fields(item, layout);
  if (!fields.is_whole() || static_cast<uint32_t>(fields.cpu) >= kMostCpus) [[unlikely]] {
    if (&item.layout_event() != item.event) return;
    return session_.diagnostics().count("skipped a scheduler event that is cut short or names an impossible CPU",
                                        batch.offset_of(item));
  }
  if (static_cast<size_t>(fields.cpu) >= cpus_.size()) add_cpus(fields.cpu + 1);
  Cpu& cpu = cpus_[fields.cpu];
  if (coverage_.first_time == 0) coverage_.first_time = item.time;
  late_events_ += item.time < now_;
  now_ = std::max(now_, item.time);

  if (layout.role == EventRole::Switch) return take_switch(batch, item, fields, cpu);
  if (cpu.current == nullptr) find_running(current_life(item, fields, cpu), cpu, fields.cpu);
  if (layout.role == EventRole::Runtime) {
    const Tid tid = fields.tid(layout.tid);
    const ThreadLife* known = roster_.find_quickly(tid);
    const ThreadLife& life = known != nullptr ? *known : life_of(tid, name_in(fields, layout.comm), cpu);
    const int32_t where = life.activity == Activity::Running ? life.cpu : fields.cpu;
    observer_.on_runtime(*life.thread, item.time, where, fields.number(layout.runtime));
  } else if (layout.role == EventRole::Migration) {
    take_migration(item, fields, cpu);
  } else if (layout.role == EventRole::Fork) {
    newborn(fields);
  } else {
    take_wakeup(item, fields, cpu);
  }
}

void Tracker::take_loss(const session::Item& item) {
  const perfdata::Trailer trailer = perfdata::parse_trailer(item.record, *item.event);
  last_loss_ = std::max(now_ + 1, item.time);
  for (int32_t number = 0; Cpu & cpu : cpus_) {
    if (trailer.cpu < 0 || trailer.cpu == number) {
      if (holds_current(cpu, number)) cpu.current->activity = Activity::Unknown;
      cpu.current = nullptr;
      cpu.has_lost_events = true;
    }
    ++number;
  }
}

void Tracker::take_side_band(const session::Item& item) {
  if (item.record.type == perfdata::RecordType::Comm) {
    const perfdata::CommRecord comm = perfdata::parse_comm(item.record);
    if (comm.is_exec && roster_.trusts_records()) take_exec(comm.pid, item.time);
    roster_.note_name(comm.pid, comm.tid, comm.name);
  } else if (item.record.type == perfdata::RecordType::Fork) {
    const perfdata::TaskRecord fork = perfdata::parse_task(item.record);
    roster_.note_fork(fork.pid, fork.tid, fork.parent_tid);
  } else if (item.record.type == perfdata::RecordType::Exit && roster_.trusts_records()) {
    if (ThreadLife* life = roster_.living(perfdata::parse_task(item.record).tid)) life->exited_at = item.time;
  } else if (item.record.type == perfdata::RecordType::Lost) {
    take_loss(item);
  }
}

void Tracker::advance(session::Batch& batch) {
  for (const session::Item& item : batch.items) {
    batch.prefetch_after(item);
    if (!item.is_sample()) {
      take_side_band(item);
    } else if (const EventLayout& layout = layouts_.by_event[item.event->index]; layout.role != EventRole::None) {
      take_sample(batch, item, layout);
    }
  }
}

void Tracker::finish(session::Batch& /*batch*/) {
  coverage_.last_time = now_;
  coverage_.lost_events = session_.tally().lost();
  for (ThreadLife& life : roster_.lives()) {
    if (life.exited_at != 0 && life.exited_at <= now_ && life.has_begun && !life.is_dead) end_at_exit(life);
  }
  tell_unfinished_waits();
  for (int32_t number = 0; const Cpu& cpu : cpus_) {
    const std::optional<Slice> slice = open_slice(number);
    if (slice && slice->end > slice->start) observer_.on_slice(*slice);
    if (slice && cpu.current != cpu.idle) end_interval(*cpu.current, true, number);
    ++number;
  }
  for (ThreadLife& life : roster_.lives()) {
    if (life.has_begun && !life.is_dead) end_interval(life, life.activity != Activity::Running && !spans_gap(life));
  }
  tell_gaps();
}

// Where switches go unrecorded, a thread that seems to wait may long have a CPU.
void Tracker::tell_unfinished_waits() {
  const size_t known_cpus = std::ranges::count_if(cpus_, [](const Cpu& cpu) { return cpu.current != nullptr; });
  if (known_cpus < session_.header().machine.cpus_online || follows_chosen_threads()) return;
  for (const ThreadLife& life : roster_.lives()) {
    if (life.activity == Activity::Waiting && !life.is_dead && !spans_gap(life))
      observer_.on_delay({life.thread, life.since, now_, -1, life.state, Delay::Kind::Unfinished});
  }
}

bool Tracker::follows_chosen_threads() const {
  return coverage_.unpaired_switches > 0 &&
         std::ranges::none_of(cpus_, [](const Cpu& cpu) { return cpu.idle->is_followed; });
}

void Tracker::tell_gaps() {
  Diagnostics& diagnostics = session_.diagnostics();
  if (!states_.has_table()) {
    diagnostics.warn("sched_switch's format has no table of task states; they are shown as numbers");
  }
  if (coverage_.switches == 0) diagnostics.warn("the recording holds no context switches");
  if (!coverage_.has_wakeups) {
    diagnostics.note(
        "neither sched_waking nor sched_wakeup was recorded, so a wait for a CPU after sleep counts as sleep");
  }
  if (coverage_.unpaired_switches > 0) {
    diagnostics.warn(fmt::format(
        "{} of {} switches do not pair up with the one before on their CPU (first at offset {:#x}); the intervals "
        "across them are left out{}",
        coverage_.unpaired_switches, coverage_.switches, first_unpaired_offset_,
        follows_chosen_threads() ? ". 'perfly sched record' records all threads" : ""));
  }
  if (last_loss_ != 0) diagnostics.warn("the scheduler's intervals across lost events are left out");
  if (late_events_ > 0) diagnostics.count("a scheduler event came after a later one", std::nullopt, late_events_);
}

}  // namespace perfly::sched
