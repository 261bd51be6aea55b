#include "profile/counting/stack_index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "session/session.h"

namespace perfly::profile {
namespace {

// A slot for every few samples, since clearing large caches would be most of the work on a small recording.
size_t cache_slots_for(session::Session& session) {
  constexpr uint64_t kUsualSample = 128, kFewestSlots = 1 << 15, kMostSlots = 1 << 20, kSlotsIfUnknown = 1 << 17;
  if (!session.header().samples(perfdata::sample_bit::kCallchain | perfdata::sample_bit::kStackUser))
    return kFewestSlots;
  const std::optional<uint64_t> size = session.recording().size_of_samples();
  if (!size) return kSlotsIfUnknown;
  uint64_t stack_copy = 0;
  for (const perfdata::Event& event : session.header().events) {
    if (event.attr.samples(perfdata::sample_bit::kStackUser))
      stack_copy = std::max<uint64_t>(stack_copy, event.attr.sample_stack_user);
  }
  // A stack that is unwound brings several new addresses.
  const uint64_t samples = *size / (kUsualSample + stack_copy / 8);
  return std::bit_ceil(std::clamp(samples / 6, kFewestSlots, kMostSlots));
}

// Whether the stack is a marker, an address, and callers that mean the same for as long as the maps do.
bool has_plain_chain(const session::Item& item, const perfdata::Sample& sample) {
  namespace marker = perfdata::chain_marker;
  const perfdata::U64Array& chain = sample.callchain;
  return chain.size() >= 2 && (chain[0] == marker::kUser || chain[0] == marker::kKernel) && chain[1] < marker::kFirst &&
         session::StackWalker::is_chain_alone(sample) && item.thread->space.jit_dump() == nullptr;
}

// Of the callers' bytes, and whatever else their meaning depends on.
SharedCache::Key key_of_callers(Bytes callers, const session::Item& item, perfdata::CpuMode mode) {
  // Not as a seed, from which XXH3 would derive a table for each long chain.
  const uint64_t depth_limit = item.layout_event().attr.sample_max_stack;
  const uint64_t space[] = {item.thread->space.version(),
                            item.thread->kernel->version << 24 | depth_limit << 8 | raw(mode)};
  const XXH128_hash_t of_chain = XXH3_128bits(callers.data(), callers.size());
  const uint64_t of_space = XXH3_64bits(space, sizeof space);
  return {of_chain.high64 ^ of_space, std::max<uint64_t>(of_chain.low64 + of_space, 1)};
}

}  // namespace

SharedStacks::SharedStacks(session::Session& session, unsigned workers)
    : frames(workers, cache_slots_for(session)), tree(workers), known_callers(cache_slots_for(session)) {}

StackIndex::StackIndex(session::Resolver& resolver, Labelling labelling, Options options, SharedStacks& shared)
    : resolver_(resolver),
      options_(options),
      walker_(resolver.session(), resolver.session().options().stacks.max_depth),
      frames_(resolver, std::move(labelling), shared.frames),
      tree_(shared.tree),
      known_callers_(shared.known_callers) {}

[[gnu::flatten]] void StackIndex::add(samples::SampleView& view) {
  constexpr size_t kFramesForATurn = 1024;
  const session::Item& item = view.item();
  const perfdata::Sample& sample = view.values();
  if (std::exchange(was_taken_, false)) stacks_.clear();
  Waiting& sampled = waiting_[waiting_count_];
  sampled.item = &item;
  sampled.index = stacks_.size();
  sampled.ip = sample.ip;
  sampled.mode = sample.mode;
  stacks_.emplace_back();
  if (path_hashes_.size() < stacks_.size()) path_hashes_.push_back(0);
  if (!has_plain_chain(item, sample)) {
    const session::WalkedStack& walked = view.addresses();
    if (walked.addresses.empty() && !walked.is_cut()) {
      set_path(sampled.index, {});
      return conclude(sampled, false, Cut::None);
    }
    if (!walked.addresses.empty()) sampled.innermost = walked.addresses.front();
    sampled.chain = {};
    add_walked(sampled, walked);
    if (new_frames_.size() >= kFramesForATurn) enter_new_callers();
    return;
  }

  const bool in_user = sample.callchain[0] == perfdata::chain_marker::kUser;
  sampled.innermost.address = Address{sample.callchain[1]};
  sampled.innermost.mode = in_user ? perfdata::CpuMode::User : perfdata::CpuMode::Kernel;
  sampled.innermost.follows_call = false;
  sampled.chain = key_of_callers(sample.callchain.bytes().subspan(16), item, sampled.innermost.mode);
  known_callers_.prefetch(sampled.chain);
  frames_.prefetch(*item.thread, sampled.innermost);
  if (++waiting_count_ == waiting_.size()) index_waiting();
}

[[gnu::noinline, gnu::flatten]] void StackIndex::index_waiting() {
  for (const Waiting& sampled : std::span(waiting_.data(), std::exchange(waiting_count_, 0))) {
    if (const std::optional<uint64_t> known = known_callers_.find(sampled.chain)) {
      set_path(sampled.index, {static_cast<uint32_t>(*known) >> 2, static_cast<uint32_t>(*known >> 32)});
      conclude(sampled, true, static_cast<Cut>(*known & 3));
      continue;
    }
    session::decode_head(*sampled.item, sample_);
    if (!session::decode_tail(*sampled.item, sample_)) sample_ = {};
    add_walked(sampled, walker_.walk(*sampled.item, sample_));
  }
  enter_new_callers();
}

[[gnu::noinline, gnu::flatten]] void StackIndex::add_walked(const Waiting& sampled,
                                                            const session::WalkedStack& walked) {
  const session::Item& item = *sampled.item;
  const auto first = static_cast<uint32_t>(new_frames_.size());
  if (walked.is_cut() && options_.cut_label) new_frames_.push_back(*options_.cut_label);
  for (const session::StackAddress& entry : walked.addresses) frames_.prefetch(*item.thread, entry);
  for (size_t at = walked.addresses.size(); at-- > 1;)
    new_frames_.push_back(frames_.at(item, walked.addresses[at]).number);
  const bool was_recorded = !walked.addresses.empty();
  const Cut cut = walked.is_flawed() ? Cut::Flawed : walked.is_cut() ? Cut::Asked : Cut::None;
  new_callers_.push_back({sampled.index, first, static_cast<uint32_t>(new_frames_.size()) - first, cut,
                          was_recorded ? sampled.chain : SharedCache::Key{}});
  conclude(sampled, was_recorded, cut);
}

[[gnu::noinline]] void StackIndex::enter_new_callers() {
  constexpr size_t kAhead = 3;
  if (new_callers_.empty()) return;
  const auto frames_of = [this](const NewCallers& callers) {
    return std::span(new_frames_).subspan(callers.first, callers.count);
  };
  const auto turn = tree_.take_turn();
  for (size_t at = 0, fetched = 0; at < new_callers_.size(); ++at) {
    for (; fetched < std::min(at + kAhead, new_callers_.size()); ++fetched)
      tree_.prefetch(frames_of(new_callers_[fetched]));
    const NewCallers& callers = new_callers_[at];
    const SharedTree::Path path = tree_.path(frames_of(callers));
    set_path(callers.index, path);
    if (callers.chain.word == 0) continue;
    known_callers_.store(callers.chain, uint64_t{path.hash} << 32 | path.node << 2 | raw(callers.cut));
  }
  new_callers_.clear();
  new_frames_.clear();
}

void StackIndex::conclude(const Waiting& sampled, bool was_recorded, Cut cut) {
  const session::Item& item = *sampled.item;
  const session::StackAddress& innermost = sampled.innermost;
  FrameFinder::Found own{};
  std::optional<uint32_t> last;
  if (was_recorded) {
    own = frames_.at(item, innermost);
    last = uint32_t{own.number};
    resolver_.note_samples(1, own.nameless || cut == Cut::Flawed);
  }
  if (!was_recorded || innermost.address != sampled.ip || innermost.mode != sampled.mode) {
    own = frames_.of_frame_alone(resolver_.frame(item, sampled.mode, sampled.ip), sampled.ip);
    if (!was_recorded) resolver_.note_samples(1, own.nameless);
    const bool has_only_hosts = perfdata::is_guests(sampled.mode) && !perfdata::is_guests(innermost.mode);
    const bool lacks_own = !was_recorded || has_only_hosts ||
                           (sampled.mode == perfdata::CpuMode::Kernel && sampled.ip != Address{} &&
                            innermost.mode == perfdata::CpuMode::User);
    if (lacks_own && options_.with_own_frame) {
      if (last) last_steps_.push_back({sampled.index, *last});
      last = uint32_t{own.number};
    }
  }
  IndexedStack& stack = stacks_[sampled.index];
  stack.own_frame = own.number;
  stack.was_recorded = was_recorded;
  stack.is_cut = cut != Cut::None;
  stack.own_is_apart = options_.keeps_own_apart && last == stack.own_frame;
  if (last && !stack.own_is_apart) last_steps_.push_back({sampled.index, *last});
}

void StackIndex::take_last_steps() {
  constexpr size_t kAhead = 16;
  const auto turn = tree_.take_turn();
  for (size_t at = 0; at < last_steps_.size(); ++at) {
    if (at + kAhead < last_steps_.size())
      tree_.prefetch(path_of(last_steps_[at + kAhead].index), last_steps_[at + kAhead].physical);
    const auto [index, physical] = last_steps_[at];
    set_path(index, tree_.child(path_of(index), physical));
  }
  last_steps_.clear();
}

std::span<const IndexedStack> StackIndex::take() {
  index_waiting();
  if (std::exchange(was_taken_, true)) stacks_.clear();
  if (!last_steps_.empty()) take_last_steps();
  return stacks_;
}

}  // namespace perfly::profile
