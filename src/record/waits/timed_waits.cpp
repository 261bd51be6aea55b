#include "record/waits/timed_waits.h"

#include <algorithm>
#include <thread>

#include "base/clock.h"
#include "base/process_bytes.h"
#include "capture/sampling/losses.h"
#include "record/unwinding/still_thread.h"
#include "record/waits/still_waits.h"
#include "record/waits/wait_records.h"

namespace perfly::record {
namespace {

void set_wait_lengths(uint64_t since, uint64_t woken, uint64_t time, perfdata::WaitFacts& facts) {
  // With 0 the field would be left out, and the wait would begin here.
  facts.elapsed = time > since ? time - since : 1;
  facts.runnable = woken != 0 && woken < time ? std::min(time - woken, facts.elapsed) : 0;
}

constexpr perfdata::WaitFacts kPreemptedFacts{perfdata::WaitCause::Cpu, perfdata::ThreadState::Preempted};

}  // namespace

TimedWaits::TimedWaits(ProbeMaps& maps, KnownThreads& known, perfdata::DescribedEvent blocked_event,
                       perfdata::DescribedEvent short_event)
    : maps_(maps), known_(known), blocked_event_(std::move(blocked_event)), short_event_(std::move(short_event)) {
  if (const uint64_t time = capture::time_now(blocked_event_.attr); time != 0) clock_offset_ = time - monotonic_time();
}

uint64_t TimedWaits::age_of_old_waits(uint64_t threshold) {
  constexpr uint64_t kLeast = 100'000'000, kMost = 1'000'000'000;
  return std::clamp(threshold, kLeast, kMost);
}

uint64_t TimedWaits::now() const { return monotonic_time() + clock_offset_; }

void TimedWaits::expect(Pid pid, Tid tid) { threads_[tid] = {.pid = pid, .is_expected = true}; }

void TimedWaits::take(CapturedRecord captured, const wait_piece& piece, Round& out) {
  const Tid tid = captured.tid;
  const wait_times& times = piece.times;
  const bool is_of_any_thread = captured.piece_kind == kPieceReturn && times.since == 0;
  if (raw(tid) <= 0 || (is_of_any_thread && !threads_.contains(tid))) return;
  Thread& thread = threads_[tid];
  if (thread.kernel_tid != piece.kernel_tid) known_.add(captured.pid, tid, piece.kernel_tid);
  Thread before = std::exchange(thread, {captured.pid, piece.kernel_tid, captured.time});
  if (captured.piece_kind == kPieceLeave) {
    thread.probed = std::move(captured.user.probed);
    return;
  }
  if (!before.probed.empty()) captured.user.probed = std::move(before.probed);

  const bool is_in_time = captured.time < end_;
  const uint64_t time = captured.time = std::min(captured.time, end_);
  const WaitStamp stamp{captured.pid, tid, time, times.cpu};
  if (is_of_any_thread) {
    if (!before.is_expected && before.sampled_since == 0) return;
  } else if (times.since != before.sampled_since) {
    perfdata::WaitFacts facts = piece.state == 0 ? kPreemptedFacts : known_.facts_of(piece, captured.pid);
    if (known_.calls().kind_of(piece.call) == kCallEpoll) known_.add_ready_file(piece, facts);
    // A wake-up may come before its thread has left the CPU. If that was then preempted, the wake-up ended no sleep.
    set_wait_lengths(times.since, piece.state != 0 ? times.woken : 0, time, facts);
    if ((piece.flags & kWaitIsLong) == 0) {
      out.push_back({time, encode_short_wait(short_event_, stamp, facts)});
      return;
    }
    std::vector<uint64_t> chain(captured.kernel_frames.size() / sizeof(uint64_t));
    std::ranges::copy(captured.kernel_frames, reinterpret_cast<char*>(chain.data()));
    out.push_back({time, encode_blocked_sample(blocked_event_, stamp, times.switch_address, chain, facts),
                   std::move(captured.user)});
  }
  if (is_in_time) out.push_back({time, encode_switch_in(blocked_event_, {captured.pid, tid, time, captured.cpu})});
}

std::optional<watched_thread> TimedWaits::find_open_wait(const Thread& thread) {
  watched_thread watched{};
  const bool is_open =
      maps_.lookup("watched_threads", &thread.kernel_tid, &watched) && watched.is_measured != 0 && watched.since != 0;
  // Only the thread's return shows whether an earlier wake-up was the end of this sleep.
  if (watched.woken < watched.since || watched.state == 0)
    watched.woken = (watched.state & kTaskWaking) != 0 ? watched.since : 0;
  return is_open ? std::optional(watched) : std::nullopt;
}

std::vector<TimedWaits::StillWait> TimedWaits::read_open_waits(uint64_t latest_start, size_t most) {
  // Where stacks lie in a heap, as Go's do, every copy is full, and the backlog holds only so much.
  constexpr uint64_t kMostCopied = 1 << 20, kMostInAll = 16 << 20, kLeastCopied = 32 << 10;
  std::vector<StillWait> waits;
  capture::SocketTable sockets;
  uint64_t copied = 0;
  for (const auto& [tid, thread] : threads_) {
    if (waits.size() == most) break;
    if (thread.kernel_tid == 0 || thread.sampled_since != 0 || thread.heard_at > latest_start) continue;
    const std::optional<watched_thread> watched = find_open_wait(thread);
    if (!watched || watched->since > latest_start) continue;
    StillWait still{tid, *watched};
    const uint64_t runs = capture::times_scheduled(tid);
    if (const auto point = watched->state != 0 ? capture::read_resting_point(tid) : std::nullopt) {
      still.wait = read_still_wait(tid, *point, known_.calls(), sockets);
      still.wait->state = watched->state;
      if ((watched->state & kTaskUninterruptible) != 0) still.kernel_frames = capture::read_kernel_stack(tid);
      if (point->pc != 0) {
        still.user = resting_registers(*point, point->pc <= UINT32_MAX && capture::runs_32_bit_program(tid));
        add_frame_registers(watched->frame_registers[0], watched->frame_registers[1], still.user);
        still.user.stack =
            read_process_bytes(tid, point->stack_pointer, copied < kMostInAll ? kMostCopied : kLeastCopied);
        still.user.still = {point->stack_pointer, runs};
        copied += still.user.stack.size();
      }
    }
    // If it has run meanwhile, the probe has told of this wait.
    if (const auto again = find_open_wait(thread); again && again->since == watched->since)
      waits.push_back(std::move(still));
  }
  return waits;
}

Round TimedWaits::samples_of(std::vector<StillWait>& waits, uint64_t time) {
  std::vector<capture::KernelFrame> frames;
  for (const StillWait& still : waits) std::ranges::copy(still.kernel_frames, std::back_inserter(frames));
  kernel_.learn(frames);
  Round samples;
  for (StillWait& still : waits) {
    Thread& thread = threads_[still.tid];
    const watched_thread& watched = still.watched;
    thread.sampled_since = watched.since;
    perfdata::WaitFacts facts = watched.state == 0 ? kPreemptedFacts : perfdata::WaitFacts();
    if (still.wait) facts = known_.facts_of(*still.wait, thread.pid);
    set_wait_lengths(watched.since, watched.woken, time, facts);
    samples.push_back({time,
                       encode_blocked_sample(blocked_event_, {thread.pid, still.tid, time, watched.cpu},
                                             watched.switch_address, kernel_.addresses_of(still.kernel_frames), facts),
                       std::move(still.user)});
  }
  return samples;
}

bool TimedWaits::sample_old_waits(uint64_t time, Round& out) {
  // The ring buffers are not emptied meanwhile.
  constexpr size_t kMostInOneGo = 128;
  // With many threads that wait long, searches become rarer, so as to take a fiftieth of the time.
  constexpr uint64_t kPauseForCost = 50, kShortestPause = 25'000'000, kLongestPause = 1'000'000'000;
  const uint64_t age = short_event_.attr.config1, began = now();
  if (time < std::max(next_search_, age)) return false;
  std::vector<StillWait> waits = read_open_waits(time - age, kMostInOneGo);
  std::erase_if(waits, [](const StillWait& still) { return !still.wait; });
  std::ranges::move(samples_of(waits, time), std::back_inserter(out));
  search_cost_ += now() - began;
  if (waits.size() >= kMostInOneGo / 2) return false;
  next_search_ = time + std::clamp(kPauseForCost * std::exchange(search_cost_, 0), kShortestPause, kLongestPause);
  return true;
}

Round TimedWaits::sample_open_waits(uint64_t read_until, uint64_t time) {
  std::vector<StillWait> waits = read_open_waits(read_until, SIZE_MAX);
  return samples_of(waits, time);
}

Round TimedWaits::sample_last_waits() {
  std::vector<StillWait> waits = read_open_waits(UINT64_MAX, SIZE_MAX);
  constexpr uint64_t kPatience = 1'000'000'000;
  const uint64_t deadline = now() + kPatience;
  const auto awaits_cpu = [](const StillWait& still) {
    return !still.wait && (still.watched.state == 0 || still.watched.woken != 0);
  };
  for (bool is_last = false; !is_last;) {
    std::erase_if(waits, [this](StillWait& still) {
      if (still.wait) return false;
      const std::optional<watched_thread> again = find_open_wait(threads_[still.tid]);
      if (again) still.watched = *again;
      return !again;
    });
    is_last = now() >= deadline || std::ranges::none_of(waits, awaits_cpu);
    if (!is_last) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return samples_of(waits, end_);
}

}  // namespace perfly::record
