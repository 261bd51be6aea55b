// Decides what a wait was for, from the recorded facts and from its stack, and emits it with its attributes.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_set.h>

#include "samples/interval.h"
#include "samples/query.h"
#include "samples/waits/idle_places.h"
#include "samples/waits/wait_stacks.h"

namespace perfly::samples {

// For each further part of a wait. The copy is detached.
inline session::MadeSample copy_of(const session::MadeSample& sample) {
  session::MadeSample copy(*sample.layout, sample.thread, sample.values);
  copy.detach();
  return copy;
}

// Who has ended a wait. Its texts live as long as the query.
struct Wakeup {
  uint64_t time = 0;
  Tid waker_tid = Tid::None;
  std::string_view waker_name;
  WaitStack* stack = nullptr;
  perfdata::WaitFacts ready;
};

class WaitDescriber {
 public:
  // Declares the attributes, for the samples of the event with this index.
  WaitDescriber(Query& query, uint32_t event);

  // Call it before the first `emit` into each batch.
  static void begin_batch(session::Batch& batch);

  Wait describe_in_place(const session::MadeSample& sample, const perfdata::WaitFacts& facts);
  // This one also detaches the sample, makes the program's own innermost frame its `ip`, and drops the scheduler's
  // frames.
  Wait describe(session::MadeSample& sample, const perfdata::WaitFacts& facts);
  Wait describe_without_stack(const session::Thread& thread, const perfdata::WaitFacts& facts);
  // `wakeup` is the sample of the thread or the interrupt that has ended it.
  Wakeup describe_wakeup(const session::Item& wakeup, const perfdata::WakeupFacts& facts);
  void add_waker(Wait& wait, const Wakeup& wakeup);

  // For time without a recorded stack: a sample whose one frame is "[lock]", "[preempted]" or the like.
  session::MadeSample stand_in(const session::Thread& thread, int32_t cpu, const Wait& wait);
  void emit(Interval interval, const Wait& wait, session::Batch& batch) const;
  // With the period that it has, whatever --time is.
  void emit_whole(session::MadeSample sample, const Wait& wait, session::Batch& batch) const;
  // As the texts of a Wait must be.
  std::string_view keep(std::string_view text) {
    return text.empty() ? std::string_view() : std::string_view(*texts_.emplace(text).first);
  }

 private:
  WaitStack* stack_of(const session::Item& item);
  Wait conclude(const session::Thread& thread, const perfdata::WaitFacts& facts, const WaitStack* stack);
  void conclude_futex(const session::Thread& thread, Address futex, Wait& wait);

  struct KnownFutex {
    std::string_view name;
    std::optional<Wait> with_stack;  // the latest, for the waits that have none
  };

  Query& query_;
  uint32_t event_;
  SampleView view_;
  const session::Stack* frames_in_hand_ = nullptr;
  WaitStacks stacks_;
  IdlePlaces idle_places_;
  absl::flat_hash_map<std::pair<uint64_t, Address>, KnownFutex> futexes_;  // by the version of the code, and address
  absl::flat_hash_map<std::pair<const WaitStack*, perfdata::WaitCause>, bool> was_idle_at_;  // of the latest poll
  absl::node_hash_set<std::string> texts_;
  session::AddressSpace stand_ins_;
  absl::flat_hash_map<std::string_view, Address> stand_in_addresses_;
};

}  // namespace perfly::samples
