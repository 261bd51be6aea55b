#include "profile/counting/counter.h"

#include <algorithm>

namespace perfly::profile {

Profile count_profile(samples::Query& query, ProfileOptions options, session::Plan plan) {
  Profile profile(query, std::move(options));
  const ProfileOptions& wanted = profile.options;
  if (wanted.detail != Detail::Object || wanted.branches || wanted.instructions) query.preload_symbols();
  // Tasks are numbered as they appear, and what lists them shows that order.
  plan.in_any_order = !wanted.timeline && !wanted.checkup && wanted.detail != Detail::Instruction;
  std::vector<std::unique_ptr<session::Stage>> stages;
  const auto add_stage = [&](const SortKey& key) {
    if (!key.make_stage) return;
    plan.stages.push_back(stages.emplace_back(key.make_stage()).get());
    plan.side_band = true;
  };
  std::ranges::for_each(wanted.keys, add_stage);
  std::ranges::for_each(wanted.measures, add_stage, &DerivedMeasure::factor);
  SharedCounts counts(profile, query.jobs());
  const auto counters = query.run(std::move(plan), [&] {
    auto counter = std::make_unique<Counter>(profile);
    counter->count_into(counts);
    return counter;
  });

  for (const auto& counter : counters) counter->hand_over();
  profile.set_interval(std::move(counts).finish());
  if (wanted.checkup) {
    Examiner examiner(query.header());
    for (const auto& counter : counters) examiner.merge(counter->examiner());
    profile.checkup = conclude(query, examiner);
  }
  return profile;
}

Counter::Counter(const Profile& profile)
    : options_(profile.options),
      events_(profile.events),
      filter_(profile.query->filter()),
      // The doctor looks at no inlined frames.
      view_(*profile.query,
            {profile.query->options().stacks.max_depth, profile.query->options().stacks.inlined && !options_.checkup}),
      examiner_(profile.query->header()) {
  for (const SortKey& key : options_.keys) {
    if (key.source != SortKey::Source::Code) word_keys_.push_back(&key);
  }
  for (const DerivedMeasure& measure : options_.measures) word_keys_.push_back(&measure.factor);
  for (const SortKey* key : word_keys_) costliest_key_ = std::max(costliest_key_, key->source);
  words_.resize(word_keys_.size());
  needs_tail_ = options_.stacks || options_.branches || options_.by_weight || filter_.uses(samples::Criterion::Where) ||
                costliest_key_ >= SortKey::Source::SampleTail;
}

void Counter::count_into(SharedCounts& counts) {
  counts_ = &counts;
  totals_.assign(events_.size(), {});
  derived_totals_.assign(events_.size() * options_.measures.size(), 0);
  known_contexts_.assign(1 << 12, 0);
  instructions_.emplace(view_.resolver(), counts.instructions);
  if (!options_.stacks) return;
  stack_sums_.emplace(counts.samples);
  stacks_.emplace(view_.resolver(), counts.labelling(),
                  StackIndex::Options{
                      .with_own_frame = !options_.like_perf, .keeps_own_apart = true, .cut_label = SiteTable::kCutMark},
                  *counts.stacks);
}

void Counter::hand_over() {
  instructions_->flush();
  if (stack_sums_) stack_sums_->flush();
  ProfileInterval& interval = *counts_->interval;
  interval.texts.push_back(std::exchange(texts_, {}));
  for (size_t event = 0; event < totals_.size(); ++event) interval.totals[event] += totals_[event];
  for (size_t at = 0; at < derived_totals_.size(); ++at) interval.derived_totals[at] += derived_totals_[at];
  std::ranges::move(std::exchange(timeline_, {}), std::back_inserter(interval.timeline));
  stacks_.reset();
  stack_sums_.reset();
  instructions_.reset();
}

[[gnu::flatten]] void Counter::process(const session::Batch& batch, TextBuffer& /*out*/) {
  const bool has_window = filter_.has_window();
  const bool has_match = filter_.selects_threads() || filter_.selects_code() || options_.omissions.hides_sample;
  const bool has_report_work = options_.omissions.drops_sample || !options_.measures.empty();
  batch_ = &batch;
  const bool with_stacks = options_.stacks;
  const bool with_instructions = options_.instructions || !with_stacks;
  if (options_.timeline) timeline_.emplace_back(batch.serial, 0).second.reserve(batch.items.size());
  recent_contexts_.fill({});  // a thread's address may be another's in a later batch
  uint64_t position = batch.serial << 32;
  for (const session::Item& item : batch.items) {
    needs_tail_ ? batch.prefetch_after(item) : batch.prefetch_head_after(item);
    if (!item.is_sample() || (has_window && !filter_.has_event(*item.event))) continue;
    view_.move_to(item, &batch);
    if ((needs_tail_ && !view_.is_intact()) || (has_window && !filter_.in_window(view_))) continue;
    const perfdata::Sample& sample = view_.head();
    const uint32_t event = events_.counted_as(item.event->index);
    const uint64_t time = item.time != 0 ? item.time : ++position;
    if (options_.branches) {
      count_branches(event, time);
      continue;
    }
    const uint64_t period = options_.by_weight ? std::max<uint64_t>(view_.values().weight, 1) : sample.period;
    if (has_report_work && !take_for_report(event, {}, period)) continue;
    const bool is_wanted = !has_match || matches();
    if (is_wanted || options_.like_perf) totals_[event].weight += {period, 1};
    if (!is_wanted) continue;
    const uint32_t context = context_of(event, {});
    const Sighting seen = sighting_at(time, sample.mode);
    if (with_stacks) add_stack({period, seen, context, event});
    if (with_instructions) instructions_->add(item, sample.mode, sample.ip, context, period, seen);
  }
  if (with_stacks) count_stacks();
}

// perf's tables match the code of each row, which may be a caller's, and not that of each sample.
[[gnu::noinline]] bool Counter::matches() {
  if (options_.omissions.hides_sample && options_.omissions.hides_sample(key_input({}))) return false;
  return filter_.matches_thread(view_.thread()) &&
         (options_.like_perf || !filter_.selects_code() || filter_.matches_code(view_.frame()));
}

// False if the sample is dropped. Otherwise it counts toward the totals of the derived measures.
[[gnu::noinline]] bool Counter::take_for_report(uint32_t event, const perfdata::Branch& branch, uint64_t period) {
  const KeyInput input = key_input(branch);
  if (options_.omissions.drops_sample && options_.omissions.drops_sample(input)) return false;
  const std::span<const DerivedMeasure> measures = options_.measures;
  for (size_t at = 0; at < measures.size(); ++at)
    derived_totals_[event * measures.size() + at] += measures[at].amount(measures[at].factor.word(input), {period, 1});
  return true;
}

[[gnu::noinline]] uint32_t Counter::find_context(uint32_t event, const perfdata::Branch& branch) {
  const session::Thread& thread = view_.thread();
  const bool by_name = options_.threads != ThreadDetail::None;
  const bool by_task = options_.threads == ThreadDetail::Task || (by_name && !thread.named);
  const session::Task* task = by_task ? thread.task : nullptr;
  const std::string* comm = by_name && thread.named ? thread.comm : nullptr;
  const KeyInput input = key_input(branch);
  uint64_t hash =
      HashIndex::mix(HashIndex::mix(event, reinterpret_cast<uint64_t>(task)), reinterpret_cast<uint64_t>(comm));
  for (size_t at = 0; at < words_.size(); ++at) hash = HashIndex::mix(hash, words_[at] = word_keys_[at]->word(input));
  const auto is_same = [&](const Context& known) {
    uint64_t differences = 0;  // quicker than memcmp for so few
    for (size_t at = 0; at < words_.size(); ++at) differences |= known.words[at] ^ words_[at];
    return known.event == event && known.task == task && known.comm == comm && differences == 0;
  };
  uint64_t& known = known_contexts_[(hash >> 52) % known_contexts_.size()];
  const auto guess = static_cast<uint32_t>(known);
  if (guess != 0 && (known ^ hash) >> 32 == 0 && is_same(counts_->contexts[guess - 1])) return guess - 1;
  const uint32_t number = counts_->contexts.number_of(
      hash, is_same, [&] { return Context{event, task, comm, {words_.begin(), words_.end()}}; });
  known = hash >> 32 << 32 | (number + 1);
  return number;
}

inline uint32_t Counter::context_of(uint32_t event, const perfdata::Branch& branch) {
  if (costliest_key_ != SortKey::Source::Thread) return find_context(event, branch);
  const session::Thread* thread = &view_.thread();
  RecentContext& recent = recent_contexts_[(thread->task->index + 5 * event) % recent_contexts_.size()];
  if (recent.thread != thread || recent.event != event) recent = {thread, event, find_context(event, branch)};
  return recent.context;
}

[[gnu::noinline]] void Counter::count_branches(uint32_t event, uint64_t time) {
  const bool is_wanted = matches();
  const bool has_report_work = options_.omissions.drops_sample || !options_.measures.empty();
  const perfdata::BranchStack& branches = view_.values().branches;
  for (size_t index = 0; index < branches.size(); ++index) {
    const perfdata::Branch branch = branches[index];
    if (has_report_work && !take_for_report(event, branch, 1)) continue;
    totals_[event].weight += {1, 1};
    if (!is_wanted) continue;
    perfdata::CpuMode mode{};
    view_.resolver().frame_in_either_space(view_.item(), branch.to, mode);
    instructions_->add(view_.item(), mode, branch.to, context_of(event, branch), 1, sighting_at(time, mode));
  }
}

inline void Counter::add_stack(StackedSample sample) {
  if (options_.checkup) examiner_.add(view_);
  stacks_->add(view_);
  stacked_.push_back(sample);
  if (options_.timeline) timeline_.back().second.push_back({view_.item().time, sample.period, 0, view_.head().cpu});
}

[[gnu::noinline, gnu::flatten]] void Counter::count_stacks() {
  const std::span<const IndexedStack> stacks = stacks_->take();
  for (size_t at = 0; at < stacks.size(); ++at) {
    const StackedSample& sample = stacked_[at];
    const IndexedStack& stack = stacks[at];
    const uint64_t hash = HashIndex::mix(uint64_t{sample.context} << 32, uint64_t{stack.own_frame} << 32 | stack.node);
    auto& queued = stack_sums_->add(hash);
    queued.key.context = sample.context;
    queued.key.callers = stack.node;
    queued.key.innermost = stack.own_is_apart ? stack.own_frame : kNoFrame;
    queued.key.site = stack.own_frame;
    queued.hash = hash;
    queued.sum = SampleSum::of_one(sample.period, sample.seen);
    queued.place = options_.timeline ? &timeline_.back().second[at].counted_in : nullptr;
    totals_[sample.event].has_stacks |= stack.was_recorded;
  }
  stacked_.clear();
}

}  // namespace perfly::profile
