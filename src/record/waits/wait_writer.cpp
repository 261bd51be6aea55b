#include "record/waits/wait_writer.h"

#include <linux/perf_event.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "capture/sampling/losses.h"
#include "perfdata/event_name.h"
#include "perfdata/side_band.h"
#include "perfdata/writer/encoder.h"
#include "record/probe/stack_probe.h"
#include "record/waits/wait_records.h"
#include "session/recorded_ending.h"

namespace perfly::record {
namespace {

perfdata::Record record_in(const CapturedRecord& captured) {
  return perfdata::Record::at(as_bytes(captured.bytes).data(), kHostOrder);
}

void set_record_size(std::string& bytes) {
  const auto size = static_cast<uint16_t>(bytes.size());
  std::memcpy(&bytes[perfdata::kRecordHeaderSize - sizeof size], &size, sizeof size);
}

std::string kernel_chain_of(const CapturedRecord& captured) {
  const std::string& frames = captured.kernel_frames;
  return perfdata::Encoder().u64(1 + frames.size() / 8).u64(perfdata::chain_marker::kKernel).bytes(frames).take();
}

// A dummy, so that no tool takes it for something that was counted.
perfdata::Attr attr_of_written_event(const perfdata::Attr& neighbour, uint64_t sample_type) {
  using perfdata::AttrFlag;
  perfdata::Attr attr{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
  attr.sample_period = 1;
  attr.sample_type = sample_type;
  attr.read_format = neighbour.read_format;
  for (const AttrFlag flag : {AttrFlag::SampleIdAll, AttrFlag::UseClockid}) attr.set(flag, neighbour.has(flag));
  attr.clockid = neighbour.clockid;
  return attr;
}

bool shares_the_kernels_tids() {
  constexpr ino_t kFirstPidNamespace = 0xeffffffc;
  struct stat space{};
  return stat("/proc/self/ns/pid", &space) == 0 && space.st_ino == kFirstPidNamespace;
}

}  // namespace

std::unique_ptr<WaitWriter> WaitWriter::make(perfdata::Description& description, const capture::Sampling& sampling,
                                             StackProbe* probe, const perfdata::DescribedEvent& probe_event) {
  const auto blocked =
      std::ranges::find(description.events, perfdata::kOffCpuEventName, &perfdata::DescribedEvent::name);
  if (!sampling.off_cpu || blocked == description.events.end() || !blocked->attr.samples(perfdata::sample_bit::kRaw))
    return nullptr;
  return std::make_unique<WaitWriter>(description, sampling, probe, probe_event);
}

WaitWriter::WaitWriter(perfdata::Description& description, const capture::Sampling& sampling, StackProbe* probe,
                       const perfdata::DescribedEvent& probe_event)
    : threshold_(sampling.off_cpu_threshold),
      keeps_switches_(sampling.switch_events),
      probe_(probe != nullptr && probe->wait_program() >= 0 ? probe : nullptr) {
  namespace bit = perfdata::sample_bit;
  uint64_t highest_id = 0;
  for (const perfdata::DescribedEvent& described : description.events) {
    perfdata::Event& event = events_.add(described.attr);
    if (described.name == perfdata::kOffCpuEventName) blocked_event_ = event.index;
    for (const uint64_t id : described.ids) {
      events_.add_id(event, id);
      highest_id = std::max(highest_id, id);
    }
  }
  const perfdata::Attr& blocked = events_[blocked_event_].attr;
  if (probe_ != nullptr) {
    give_settings(false);
    // A wake-up begins as the probe's last piece of it does.
    perfdata::Attr wakeups = attr_of_written_event(blocked, probe_event.attr.sample_type | bit::kCallchain);
    wakeups.sample_max_stack = session::kDepthOfUnwoundChains;
    description.events.push_back({wakeups, std::string(perfdata::kWakeupEventName), probe_event.ids});
    highest_id = std::max(highest_id, std::ranges::max(probe_event.ids));
  }
  if (threshold_ == 0) return;
  const uint64_t fields = bit::kIdentifier | bit::kTid | bit::kTime | (blocked.sample_type & bit::kCpu) | bit::kRaw;
  short_event_ = {attr_of_written_event(blocked, fields), std::string(perfdata::kShortWaitEventName), {highest_id + 1}};
  const bool is_timed = probe_ != nullptr && probe_->times_waits();
  short_event_.attr.config1 = is_timed ? TimedWaits::age_of_old_waits(threshold_) : threshold_;
  description.events.push_back(short_event_);
  if (!is_timed) return;
  description.events[blocked_event_].attr.set(perfdata::AttrFlag::ContextSwitch);
  timed_.emplace(*probe_, known_, description.events[blocked_event_], short_event_);
}

void WaitWriter::give_settings(bool tells_of_returns) {
  const uint32_t only_key = 0;
  wait_settings settings = known_.calls().settings(threshold_);
  settings.tells_of_returns = tells_of_returns ? 1 : 0;
  probe_->update("wait_settings", &only_key, &settings);
}

// The probe knows a thread by the kernel's tid, which nothing else tells inside a pid namespace.
uint32_t WaitWriter::kernel_tid_of(Tid tid) const {
  static const bool is_own_tid = shares_the_kernels_tids();
  return is_own_tid && probe_ != nullptr ? raw(tid) : 0;
}

void WaitWriter::watch_blocked(Pid pid, Tid tid, const wait_piece& wait) {
  const uint32_t kernel_tid = kernel_tid_of(tid);
  known_.add(pid, tid, kernel_tid);
  if (timed_) timed_->expect(pid, tid);
  watched_thread watched{.since = 1, .state = wait.state};
  watched.leads_measured = tid == main_thread_of(pid) ? 1 : 0;
  if (kernel_tid != 0) probe_->update("watched_threads", &kernel_tid, &watched);
}

void WaitWriter::start() {
  if (timed_) give_settings(true);
}

void WaitWriter::begin_round() {
  if (timed_) read_until_ = timed_->now();
}

void WaitWriter::stop() {
  if (timed_) timed_->end_at(std::max(capture::time_now(short_event_.attr), timed_->now()));
}

Round WaitWriter::release_last() { return timed_ ? timed_->sample_last_waits() : release_all(); }

const wait_piece& WaitWriter::piece_of(const CapturedRecord& captured) {
  std::memset(&piece_, 0, offsetof(wait_piece, text));
  std::memcpy(&piece_, captured.wait.data(), std::min(captured.wait.size(), sizeof piece_));
  return piece_;
}

Round WaitWriter::rewrite(Round round) {
  Round out;
  out.reserve(round.size());
  for (CapturedRecord& captured : round) {
    latest_time_ = std::max(latest_time_, captured.time);
    release_due(captured.time, out);
    if (captured.piece_kind == kPieceWakeup) {
      if (!timed_ || captured.time < timed_->end()) take_wakeup(std::move(captured), out);
    } else if (captured.bytes.empty()) {
      const wait_piece& piece = piece_of(captured);
      timed_->take(std::move(captured), piece, out);
    } else if (const perfdata::Record record = record_in(captured); record.type != perfdata::RecordType::Sample) {
      if (timed_) end_in_time(captured, record);
      if (take_side_band(record, captured.time, out)) out.push_back(std::move(captured));
    } else if (events_.find(record) == &events_[blocked_event_]) {
      take_sample(std::move(captured), out);
    } else {
      out.push_back(std::move(captured));
    }
  }
  return out;
}

bool WaitWriter::tell_of_old_waits(uint64_t time, Round& out) {
  latest_time_ = std::max(latest_time_, time);
  if (timed_) return timed_->sample_old_waits(std::max(read_until_, latest_time_), out);
  release_due(latest_time_, out);
  return true;
}

// The record that tells when the recording has ended is made only after the open waits have been read.
void WaitWriter::end_in_time(CapturedRecord& captured, const perfdata::Record& record) const {
  if (captured.time <= timed_->end()) return;
  captured.time = timed_->end();
  const perfdata::Event* event = events_.find(record);
  if (event != nullptr && perfdata::parse_trailer(record, *event).time > captured.time)
    std::memcpy(&captured.bytes[record.size - event->trailer.time], &captured.time, sizeof captured.time);
}

void WaitWriter::take_sample(CapturedRecord captured, Round& out) {
  perfdata::decode_sample_head(record_in(captured), events_[blocked_event_], sample_);
  const Tid tid = sample_.tid;
  // The idle tasks, and threads that are outside our pid namespace or past their end, have no id of their own.
  if (raw(tid) <= 0) return threshold_ == 0 ? out.push_back(std::move(captured)) : void();
  Sleeper& sleeper = threads_[tid];
  sleeper.pid = sample_.pid;
  if (sleeper.held) release_with_stack(sleeper, captured.time, out);  // its switch was lost
  known_.add(sleeper.pid, tid, piece_of(captured).kernel_tid);
  if (threshold_ == 0) {
    set_facts(captured, known_.facts_of(piece_, sleeper.pid));
    return out.push_back(std::move(captured));
  }
  due_.emplace_back(captured.time, tid);
  sleeper.held = std::move(captured);
  sleeper.has_left = sleeper.is_preempted = false;
}

void WaitWriter::take_wakeup(CapturedRecord captured, Round& out) {
  const Tid tid = known_.find(piece_of(captured).kernel_tid);
  if (tid == Tid::None) return;
  if (const auto sleeper = threads_.find(tid); sleeper != threads_.end() && sleeper->second.held) {
    sleeper->second.wakeup = std::move(captured);
    return;
  }
  if (captured.waker_head.empty()) return;
  const std::string_view name(piece_.waker_name, strnlen(piece_.waker_name, sizeof piece_.waker_name));
  perfdata::Encoder sample;
  sample.bytes(captured.waker_head).bytes(kernel_chain_of(captured));
  sample.bytes(perfdata::encode_wakeup_facts({tid, name, known_.calls().facts_of_wakeup(piece_)}));
  captured.bytes = sample.take();
  set_record_size(captured.bytes);
  out.push_back(std::move(captured));
}

bool WaitWriter::take_side_band(const perfdata::Record& record, uint64_t time, Round& out) {
  using enum perfdata::RecordType;
  if (record.type == Fork) {
    const perfdata::TaskRecord task = perfdata::parse_task(record);
    known_.add(task.pid, task.tid, kernel_tid_of(task.tid));
    if (timed_ && events_[blocked_event_].attr.has(perfdata::AttrFlag::Inherit)) timed_->expect(task.pid, task.tid);
  } else if (record.type == Exit) {
    const Tid tid = perfdata::parse_task(record).tid;
    if (auto sleeper = threads_.extract(tid); sleeper && sleeper.mapped().held)
      release_with_stack(sleeper.mapped(), time, out);
    known_.remove(tid);
    if (timed_) timed_->forget(tid);
  }
  if (threshold_ == 0 || (record.type != Switch && record.type != SwitchCpuWide)) return true;

  const perfdata::Event* event = events_.find(record);
  const Tid tid = perfdata::parse_trailer(record, event != nullptr ? *event : events_[0]).tid;
  if (raw(tid) <= 0) return keeps_switches_;
  const auto sleeper = threads_.find(tid);
  if (sleeper == threads_.end() || !sleeper->second.held) return true;
  if (const perfdata::SwitchRecord change = perfdata::parse_switch(record); change.is_out) {
    sleeper->second.has_left = true;
    sleeper->second.is_preempted = change.preempted;
  } else {
    release_as_short(tid, sleeper->second, time, out);
  }
  return keeps_switches_;
}

void WaitWriter::release_due(uint64_t time, Round& out) {
  for (; !due_.empty() && time > due_.front().first && time - due_.front().first >= threshold_; due_.pop_front()) {
    const auto [start, tid] = due_.front();
    const auto sleeper = threads_.find(tid);
    if (sleeper != threads_.end() && sleeper->second.held && sleeper->second.held->time == start)
      release_with_stack(sleeper->second, start + threshold_, out);
  }
}

Round WaitWriter::release_all() {
  if (timed_) return timed_->sample_open_waits(read_until_, std::max(read_until_, latest_time_));
  Round out;
  for (auto& [tid, sleeper] : threads_) {
    if (sleeper.held) release_with_stack(sleeper, latest_time_, out);
  }
  return out;
}

perfdata::WaitFacts WaitWriter::facts_of_held(const Sleeper& sleeper, uint64_t time) {
  perfdata::WaitFacts facts{perfdata::WaitCause::Cpu, perfdata::ThreadState::Preempted};
  if (!sleeper.is_preempted) facts = known_.facts_of(piece_of(*sleeper.held), sleeper.pid);
  facts.elapsed = time - std::min(time, sleeper.held->time);
  if (sleeper.is_preempted || !sleeper.wakeup) return facts;
  facts.runnable = time - std::min(time, sleeper.wakeup->time);
  known_.add_ready_file(piece_of(*sleeper.wakeup), facts);
  return facts;
}

void WaitWriter::release_with_stack(Sleeper& sleeper, uint64_t time, Round& out) {
  CapturedRecord& sample = *sleeper.held;
  perfdata::WaitFacts facts = facts_of_held(sleeper, time);
  // Its switch is a microsecond away and will be kept, so to a reader this is where the wait begins.
  if (!sleeper.has_left) facts.elapsed = facts.runnable = 0;
  set_facts(sample, facts);
  add_kernel_frames(sample);
  sample.time = time;
  if (const size_t at = events_[blocked_event_].layout.time; at != 0)
    std::memcpy(&sample.bytes[at], &time, sizeof time);
  out.push_back(std::move(sample));
  sleeper.held.reset();
  sleeper.wakeup.reset();
}

void WaitWriter::release_as_short(Tid tid, Sleeper& sleeper, uint64_t time, Round& out) {
  perfdata::decode_sample_head(record_in(*sleeper.held), events_[blocked_event_], sample_);
  const WaitStamp stamp{sleeper.pid, tid, time, static_cast<uint32_t>(sample_.cpu)};
  out.push_back({time, encode_short_wait(short_event_, stamp, facts_of_held(sleeper, time))});
  sleeper.held.reset();
  sleeper.wakeup.reset();
}

void WaitWriter::set_facts(CapturedRecord& sample, const perfdata::WaitFacts& facts) {
  const perfdata::Record record = record_in(sample);
  if (!perfdata::decode_sample_tail(record, events_[blocked_event_], sample_)) return;
  const size_t size_field = sizeof(uint32_t), old_size = size_field + sample_.raw.size();
  std::string field = perfdata::encode_wait_facts(facts);
  // A stack copy may have filled the record.
  if (record.size - old_size + field.size() > UINT16_MAX) return;
  sample.bytes.replace(sample_.raw.data() - size_field - record.data, old_size, field);
  set_record_size(sample.bytes);
}

void WaitWriter::add_kernel_frames(CapturedRecord& sample) {
  const perfdata::Record record = record_in(sample);
  if (sample.kernel_frames.empty() || !perfdata::decode_sample_tail(record, events_[blocked_event_], sample_)) return;
  const Bytes chain = sample_.callchain.bytes();
  sample.bytes.replace(chain.data() - sizeof(uint64_t) - record.data, sizeof(uint64_t) + chain.size(),
                       kernel_chain_of(sample));
  set_record_size(sample.bytes);
}

}  // namespace perfly::record
