#include "syscalls/tracker.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "perfdata/side_band.h"
#include "perfdata/target_maps.h"
#include "samples/event_names.h"
#include "syscalls/constant_data.h"
#include "syscalls/notes.h"

namespace perfly::syscalls {
namespace {

using perfdata::RecordType;

constexpr uint64_t kAllFaultsConfig = 2, kMinorFaultsConfig = 5, kMajorFaultsConfig = 6;
// Samples are held back for two rounds, so after one more the thread is really waiting.
constexpr unsigned kRoundsUntilBlocked = 3;

Step::Kind fault_kind(const perfdata::Event& event) {
  if (event.attr.config == kAllFaultsConfig) return Step::Kind::Fault;
  return event.attr.config == kMajorFaultsConfig ? Step::Kind::MajorFault : Step::Kind::MinorFault;
}

void append_bytes(std::vector<uint8_t>& bytes, Bytes more) {
  if (!more.empty()) bytes.insert(bytes.end(), more.begin(), more.end());
}

// Before it answers a call with SIGSYS, the kernel restores the register that would have held the result.
bool was_rolled_back(const Call& call) {
  const bool holds_argument = call.signature->tables->abi() == Abi::Arm64;
  return call.result == (holds_argument ? static_cast<int64_t>(call.registers[0]) : call.number);
}

// How long a refused call took is not known, only that it was more than nothing.
bool has_chosen_outcome(const Call& call, const TrackerOptions& options) {
  if (options.failures_only && call.error() == 0 && call.has_result) return false;
  return !options.longer_than || call.duration() > *options.longer_than ||
         (call.was_refused && *options.longer_than == 0);
}

// Events of whole CPUs may lack `inherit` too, but wait for no exec.
bool follows_children(const perfdata::Header& header) {
  return std::ranges::none_of(header.events, [](const perfdata::Event& event) {
    return event.is_tracepoint() && event.attr.has(perfdata::AttrFlag::EnableOnExec) &&
           !event.attr.has(perfdata::AttrFlag::Inherit);
  });
}

// Whether a CPU_MAP or a THREAD_MAP shows that calls which change a recorded thread's descriptors may be missing.
bool tells_of_unseen_calls(const perfdata::Record& map, const perfdata::Header& header) try {
  if (map.type == RecordType::CpuMap) {
    const std::vector<int> cpus = perfdata::parse_cpu_map(map);
    return std::ranges::count(cpus, -1) == 0 && cpus.size() < header.machine.cpus_online;
  }
  // Unlike the events of a process, those of single threads are inherited only on request.
  const bool was_requested = std::ranges::count(header.command_line, "--inherit") != 0;
  const auto is_of_running_threads = [was_requested](const perfdata::Event& event) {
    return event.is_tracepoint() && !event.attr.has(perfdata::AttrFlag::EnableOnExec) &&
           (was_requested || !event.attr.has(perfdata::AttrFlag::Inherit));
  };
  return std::ranges::count(perfdata::parse_thread_map(map), Tid::None, &perfdata::MappedThread::tid) == 0 &&
         std::ranges::any_of(header.events, is_of_running_threads);
} catch (const Error&) {
  return true;  // it is cut short
}

// Notes are appended to a vector that may move, so until the batch is complete only their sizes hold.
void point_at_notes(Steps& steps) {
  const uint8_t* at = steps.notes.data();
  for (Step& step : steps.all) {
    step.call.notes = {at, step.call.notes.size()};
    at += step.call.notes.size();
  }
}

}  // namespace

void refuse_filters_of_samples(const samples::Query& query) {
  using enum samples::Criterion;
  query.filter().refuse("trace", {Events, Objects, Symbols});
}

Tracker::Tracker(samples::Query& query, TrackerOptions options)
    : query_(query),
      options_(std::move(options)),
      tables_(query.header().arch),
      reader_(query.header(), tables_.native(), options_.string_size),
      native_calls_(options_.selection.resolve(tables_.native())),
      has_view_filter_(query.filter().has_window() || query.filter().selects_threads() ||
                       !options_.hidden_pids.empty() || !options_.event_switch.empty()),
      has_calls_(has_calls(query.header())),
      names_descriptors_(!options_.live || options_.live->sees_all_threads),
      sees_new_threads_(options_.live ? options_.live->sees_new_threads : follows_children(query.header())),
      steps_left_(options_.max_steps.value_or(UINT64_MAX)) {
  options_.selection.check(tables_);
  if (chooses_by_outcome()) options_.show_interrupted = false;
  choose_events();
  if (has_calls_ && tables_.native().abi() == Abi::Other) {
    query.diagnostics().note(
        "there is no table of system calls for this recording's architecture, so they are shown by number");
  }
}

[[gnu::always_inline]] inline Step* Tracker::emit(const Step& step, Bytes notes) {
  if (steps_left_ == 0) return nullptr;
  // What has been shown as interrupted and never ends makes no further line.
  const bool is_silent = step.was_interrupted && !step.call.has_result;
  if (!is_silent && step.kind != Step::Kind::Lost) --steps_left_;
  Step& added = steps_->all.emplace_back(step);
  prefetch_to_write(&added + 8);
  added.item = item_;
  added.call.notes = notes;
  append_bytes(steps_->notes, notes);
  return &added;
}

// For whatever is not a call.
void Tracker::interject(const Step& step, Bytes notes) {
  show_pending();
  emit(step, notes);
}

Step Tracker::step_at(Step::Kind kind, const session::Item& item) const {
  const session::Thread& thread = *item.thread;
  return {.kind = kind,
          .pid = thread.pid,
          .tid = thread.tid,
          .task = thread.task,
          .comm = thread.comm,
          .call = {.signature = &tables_.native().signature(-1), .entry_time = item.time}};
}

Tracker::EventUse Tracker::use_of(const perfdata::Event& event, bool is_named) const {
  const bool tells_of_signals = reader_.tells_of_signals(event) && options_.calls && has_calls_;
  if (reader_.tells_of_calls(event) || tells_of_signals) {
    if (reader_.is_twin(event)) is_named = false;
    const bool is_source = (tells_of_signals ? options_.shows_signals() : options_.calls) &&
                           !reader_.is_redundant(event) && !(reader_.has_reports() && event.is_tracepoint());
    if (!is_source) return is_named ? EventUse::Shown : EventUse::Ignored;
    return is_named ? EventUse::CallsAndShown : EventUse::Calls;
  }
  if (event.attr.type == perfdata::event_type::kSoftware) {
    const uint64_t config = event.attr.config;
    if ((options_.minor_faults && (config == kMinorFaultsConfig || config == kAllFaultsConfig)) ||
        (options_.major_faults && config == kMajorFaultsConfig)) {
      return EventUse::Fault;
    }
  }
  if (options_.live) return event.is_dummy() ? EventUse::Ignored : EventUse::Shown;
  const bool names_nothing = options_.selection.events().empty() && !options_.selection.names_calls();
  return is_named || (names_nothing && event.is_tracepoint()) ? EventUse::Shown : EventUse::Ignored;
}

void Tracker::choose_events() {
  const perfdata::EventList& events = query_.header().events;
  std::vector<std::string> names;
  for (const perfdata::Event& event : events) {
    if (!event.is_dummy()) names.push_back(event.name);
  }
  const auto refuse = [&](const std::string& cause) {
    return Error::in_file(ErrorKind::Usage, query_.recording().name(), cause);
  };
  std::vector<bool> is_named(events.size());
  for (const std::string& requested : options_.selection.events()) {
    const std::vector<uint32_t> matches = samples::match_events(query_.header(), requested);
    if (matches.empty() && !options_.live) {
      throw refuse(fmt::format("no recorded event matches '{}'; it has {}", requested, join(names, ", ")));
    }
    for (const uint32_t index : matches) is_named[index] = true;
  }
  for (const perfdata::Event& event : events) uses_.push_back(use_of(event, is_named[event.index]));
  if (options_.live) return;
  const bool lacks_faults =
      (options_.minor_faults || options_.major_faults) && std::ranges::count(uses_, EventUse::Fault) == 0;
  if (std::ranges::all_of(uses_, [](EventUse use) { return use == EventUse::Ignored; })) {
    throw refuse(fmt::format("has no {}, only {}; 'perfly trace record' records them",
                             options_.calls ? "system calls" : "events of the kind asked for", join(names, ", ")));
  }
  if (lacks_faults)
    query_.diagnostics().warn("page faults of the kind asked for were not recorded; see 'perfly trace record -F'");
}

session::Plan Tracker::plan() { return {.side_band = true, .batch_size = 2048, .stages = {this}}; }

void Tracker::advance(session::Batch& batch) {
  steps_ = &batch.attach<Steps>();
  steps_->all.clear();
  steps_->ended.clear();
  steps_->notes.clear();
  for (const session::Item& item : batch.items) {
    batch.prefetch_after(item);
    item_ = &item;
    if (item.is_sample()) {
      take_sample(batch, item);
    } else {
      take_side_band(item);
    }
  }
  const auto last = std::find_if(batch.items.rbegin(), batch.items.rend(), [](auto& item) { return item.time != 0; });
  if (last != batch.items.rend()) last_time_ = last->time;
  steps_->origin = origin_;
  if (!steps_->notes.empty()) point_at_notes(*steps_);
}

void Tracker::finish(session::Batch& /*batch*/) {
  item_ = nullptr;
  abandon_all();
  show_deaths_in_command();
  // The last losses may be told only as totals, or not by the recording at all.
  const uint64_t lost = query_.tally().lost() + (options_.live ? options_.live->lost_before_buffers() : 0);
  if (lost > lost_) take_loss(lost - lost_, last_time_);
  point_at_notes(*steps_);
}

bool Tracker::passes_view_filter(const session::Item& item) {
  view_.move_to(item);
  return is_switched_on_ && query_.filter().in_window(view_) && query_.filter().matches_thread(*item.thread) &&
         std::ranges::count(options_.hidden_pids, raw(item.thread->pid)) == 0;
}

[[gnu::always_inline]] inline void Tracker::take_sample(const session::Batch& batch, const session::Item& item) {
  const EventUse use = uses_[item.event->index];
  const bool is_first = origin_ == 0;
  if (is_first) origin_ = item.time;
  if (has_view_filter_) is_switched_on_ = switch_.admits(*item.event);
  if (use == EventUse::Ignored) return;
  quiet_rounds_ = 0;
  if (use != EventUse::Calls) take_event(batch, item, use);
  if (use != EventUse::Calls && use != EventUse::CallsAndShown) return;
  if (!reader_.read(item, observation_)) return count_short_sample(batch, item);
  ThreadState& state = state_of(*item.thread);
  if (is_first) origin_ = observation_.entry_time;
  if (observation_.is_entry) take_entry(state, item);
  if (observation_.is_exit) return take_exit(state, item);
  if (!observation_.is_entry) take_signal(state, item);
}

void Tracker::count_short_sample(const session::Batch& batch, const session::Item& item) {
  query_.diagnostics().count("skipped a sample that is too short for its fields", batch.offset_of(item));
}

void Tracker::take_event(const session::Batch& batch, const session::Item& item, EventUse use) {
  view_.move_to(item);
  if (view_.is_malformed()) return count_short_sample(batch, item);
  if (is_in_view(item)) interject(step_at(use == EventUse::Fault ? fault_kind(*item.event) : Step::Kind::Event, item));
}

void Tracker::take_side_band(const session::Item& item) {
  switch (item.record.type) {
    case RecordType::Fork:
      return take_fork(item);
    case RecordType::Exit:
      return take_thread_exit(item);
    case RecordType::Comm:
      note_thread(*item.thread);
      if (perfdata::parse_comm(item.record).is_exec) take_exec(*item.thread);
      if (options_.live && options_.live->take_earlier_call) take_earlier_call(item);
      return;
    case RecordType::Mmap:
    case RecordType::Mmap2:
      // The tracepoints do not say whose numbers they use, but only a 32-bit program has its vDSO this low.
      if (const perfdata::MmapRecord map = perfdata::parse_mmap(item.record); map.path == "[vdso]") {
        process_of(map.pid)->is_compat = raw(map.start) <= UINT32_MAX && word_size(tables_.native().abi()) == 8;
      }
      return;
    case RecordType::CpuMap:
    case RecordType::ThreadMap:
      if (tells_of_unseen_calls(item.record, query_.header())) names_descriptors_ = false;
      return;
    case RecordType::Lost:
      return take_loss(perfdata::parse_lost(item.record).count, item.time);
    case RecordType::FinishedRound:
      if (options_.live && ++quiet_rounds_ == kRoundsUntilBlocked) show_pending();
      return;
    default:
      return;
  }
}

// The next exit of any thread may now belong to an entry that was lost, and any descriptor may have changed.
void Tracker::take_loss(uint64_t count, uint64_t time) {
  abandon_all();
  for (auto& [tid, state] : threads_) {
    state.files.forget();
    state.has_returned = false;
  }
  for (const auto& [pid, process] : processes_) {
    process->files.forget();
    process->apart.clear();
  }
  lost_ += count;
  emit({.kind = Step::Kind::Lost, .lost = count, .call = {.entry_time = time}});
}

[[gnu::always_inline]] inline void Tracker::add_labels(ThreadState& state) {
  const Call& call = state.step.call;
  for (unsigned slots = call.signature->descriptor_slots; slots != 0; slots &= slots - 1) {
    const int slot = std::countr_zero(slots);
    add_descriptor_label(state, slot, static_cast<int32_t>(call.registers[slot]));
  }
  for (unsigned slots = call.signature->process_slots; slots != 0; slots &= slots - 1) {
    const int slot = std::countr_zero(slots);
    add_thread_label(state, slot, static_cast<int32_t>(call.registers[slot]));
  }
}

// An open needs none: its line has the path already.
[[gnu::always_inline]] inline void Tracker::add_result_label(ThreadState& state) {
  const Call& call = state.step.call;
  const auto result = static_cast<int32_t>(call.result);
  if (call.signature->result->role == Format::Role::Process) add_thread_label(state, kResultSlot, result);
  if (call.signature->effect == Effect::Control) add_descriptor_label(state, kResultSlot, result);
}

[[gnu::always_inline]] inline void Tracker::begin_call(ThreadState& state, const session::Item& item) {
  const bool is_compat = observation_.is_compat.value_or(state.process->is_compat);
  const Tables& tables = is_compat ? tables_.compat() : tables_.native();
  if (is_compat && !compat_calls_) compat_calls_ = options_.selection.resolve(tables);
  state.is_selected = (is_compat ? *compat_calls_ : native_calls_).contains(observation_.number) &&
                      !observation_.is_unshown && is_in_view(item);
  state.observed_by = observation_.source;
  state.notes.clear();

  Step& step = state.step;
  state.previous_exit = step.call.exit_time;
  step.was_interrupted = false;
  step.pid = item.thread->pid;
  step.tid = item.thread->tid;
  step.task = item.thread->task;
  step.comm = item.thread->comm;
  step.call.signature = &tables.signature(observation_.number);
  step.call.number = observation_.number;
  step.call.has_entry = observation_.is_entry;
  step.call.has_result = step.call.was_refused = step.call.began_earlier = false;
  step.call.entry_time = step.call.exit_time = observation_.entry_time;
}

[[gnu::always_inline]] inline void Tracker::take_entry(ThreadState& state, const session::Item& item) {
  Call& call = state.step.call;
  const bool is_told_again =
      state.observed_by != 0 && (state.observed_by & observation_.source) == 0 && call.number == observation_.number;
  if (is_told_again) {
    state.observed_by |= observation_.source;
    append_bytes(state.notes, observation_.notes);
    return;
  }
  if (state.observed_by != 0) abandon(state);
  begin_call(state, item);
  if (options_.labels) {
    std::memcpy(call.registers.data(), observation_.registers, sizeof call.registers);
    append_bytes(state.notes, observation_.notes);
    if (state.is_selected) add_labels(state);
  }
  if (call.signature->effect != Effect::None) take_effect_of_entry(state);
  if (!state.is_selected) return;
  if (unshown_ != nullptr) show_pending();
  if (call.signature->effect != Effect::Exit) {
    if (options_.show_interrupted) unshown_ = &state;
  } else if (!chooses_by_outcome()) {
    emit(state.step, state.notes);
    state.is_selected = false;
  }
}

// At the record that names a thread which is older than the trace.
void Tracker::take_earlier_call(const session::Item& item) {
  const std::optional<EarlierCall> earlier = options_.live->take_earlier_call(item.thread->tid);
  if (!earlier || query_.filter().has_window() || !query_.filter().matches_thread(*item.thread) ||
      std::ranges::count(options_.hidden_pids, raw(item.thread->pid)) != 0) {
    return;
  }
  const Tables& tables = earlier->is_compat ? tables_.compat() : tables_.native();
  if (earlier->is_compat && !compat_calls_) compat_calls_ = options_.selection.resolve(tables);
  if (!(earlier->is_compat ? *compat_calls_ : native_calls_).contains(earlier->number)) return;

  ThreadState& state = state_of(*item.thread);
  state.is_selected = true;
  state.observed_by = kByRawTracepoint | kByNamedTracepoint | kByReport;  // so any entry is another call's
  state.notes = earlier->notes;
  state.step = step_at(Step::Kind::Call, item);
  state.step.call = {.signature = &tables.signature(earlier->number),
                     .number = earlier->number,
                     .has_entry = true,
                     .began_earlier = true,
                     .entry_time = earlier->seen_at,
                     .registers = earlier->registers};
  if (options_.labels) add_labels(state);
  if (!options_.show_interrupted) return;
  unshown_ = &state;
  show_pending();
}

// Returns false if the exit is to be passed over.
bool Tracker::take_exit_without_entry(ThreadState& state, const session::Item& item) {
  if (observation_.number == -1) return false;
  Call& call = state.step.call;
  begin_call(state, item);
  const auto result = load<int64_t>(observation_.result, kHostOrder);
  if (call.signature->effect == Effect::Exec && result == 0) {
    adopt_exec(state);
  } else if (reader_.read_refused(item, state.has_returned, call)) {
    call.has_entry = call.was_refused = true;
    if (options_.labels && state.is_selected) add_labels(state);
  }
  return true;
}

[[gnu::always_inline]] inline void Tracker::take_exit(ThreadState& state, const session::Item& item) {
  Call& call = state.step.call;
  // sigreturn leaves with the number -1, and exec with the number that the new program's ABI has for it.
  const bool keeps_number =
      observation_.number != -1 && state.observed_by != 0 && call.signature->effect != Effect::Exec;
  if (keeps_number && call.number != observation_.number) abandon(state);
  if (state.observed_by == 0 && !take_exit_without_entry(state, item)) return;
  state.observed_by = 0;
  state.has_returned = true;
  if (unshown_ == &state) unshown_ = nullptr;
  call.result = load<int64_t>(observation_.result, kHostOrder);
  call.has_result = !call.was_refused || !was_rolled_back(call);
  call.exit_time = item.time;

  if (options_.labels && !observation_.is_entry) append_bytes(state.notes, observation_.notes);
  if (call.signature->effect != Effect::None) take_effect_of_exit(state);
  if (!state.is_selected || (chooses_by_outcome() && !has_chosen_outcome(call, options_))) return;
  if (options_.labels) add_result_label(state);
  if (call.was_refused) [[unlikely]] {
    add_constant_inputs(call, item.thread->space, options_.string_size, state.notes);
    show_pending();
  }
  if (Step* step = emit(state.step, state.notes)) step->comm = item.thread->comm;
}

void Tracker::add_descriptor_label(ThreadState& state, uint8_t slot, int32_t descriptor) const {
  const std::string* target = names_descriptors_ ? state.files.target(descriptor) : nullptr;
  if (target != nullptr) append_note(state.notes, slot, kNoteLabel, as_bytes(*target));
}

void Tracker::add_thread_label(ThreadState& state, uint8_t slot, int32_t tid) const {
  const std::string* name = names_.find(*state.process->ids, tid);
  if (name != nullptr) append_note(state.notes, slot, kNoteLabel, as_bytes(*name));
}

void Tracker::show_pending() {
  ThreadState* state = std::exchange(unshown_, nullptr);
  if (state == nullptr) return;
  if (Step* step = emit(state->step, state->notes)) step->kind = Step::Kind::Interrupted;
  state->step.was_interrupted = true;
}

void Tracker::abandon(ThreadState& state) {
  if (std::exchange(state.observed_by, 0) == 0) return;
  if (unshown_ == &state) unshown_ = nullptr;
  if (state.is_selected && !chooses_by_outcome()) emit(state.step, state.notes);
}

void Tracker::abandon_all() {
  std::vector<ThreadState*> busy;
  for (auto& [tid, state] : threads_) {
    if (state.observed_by != 0) busy.push_back(&state);
  }
  std::ranges::sort(busy, {},
                    [](const ThreadState* state) { return std::pair(state->step.call.entry_time, state->step.tid); });
  for (ThreadState* state : busy) abandon(*state);
}

}  // namespace perfly::syscalls
