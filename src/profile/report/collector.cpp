#include "profile/report/collector.h"

#include <algorithm>

#include "base/error.h"
#include "session/session.h"

namespace perfly::profile {

ReportCollector::ReportCollector(session::Session& session, const ReportLayout& layout, SiteTable& sites)
    : layout_(layout),
      filter_(session.filter()),
      sites_(sites),
      resolver_(session),
      stacks_(resolver_),
      totals_(session.header().events.size()),
      class_index_(1024) {
  for (const SortKey& key : layout.keys) {
    if (key.source != SortKey::Source::Code) costliest_key_ = std::max(costliest_key_, key.source);
  }
  needs_tail_ =
      layout.needs_stacks() || layout.branches || filter_.needs_tail() || costliest_key_ >= SortKey::Source::SampleTail;
}

uint32_t ReportCollector::find_context(const session::Item& item, const perfdata::Branch& branch) {
  const KeyInput input{item, sample_, branch, resolver_, texts_};
  words_.assign(1, item.event->index);
  for (const SortKey& key : layout_.keys) {
    if (key.source != SortKey::Source::Code) words_.push_back(key.word(input));
  }
  const auto [found, is_new] = context_ids_.try_emplace(words_, contexts_.size());
  if (is_new) contexts_.push_back(words_);
  return found->second;
}

inline uint32_t ReportCollector::context_of(const session::Item& item, const perfdata::Branch& branch) {
  if (costliest_key_ != SortKey::Source::Thread) return find_context(item, branch);
  RecentContext& recent =
      recent_contexts_[(item.thread->task->index + 5 * item.event->index) % recent_contexts_.size()];
  if (recent.thread != item.thread || recent.event != item.event)
    recent = {item.thread, item.event, find_context(item, branch)};
  return recent.context;
}

uint32_t ReportCollector::find_site(const session::Frame& frame, Address address) {
  if (sites_.needs_address(frame)) {
    const auto [found, is_new] = site_by_address_.try_emplace({&frame, address});
    if (is_new) found->second = sites_.intern(frame, address);
    return found->second;
  }
  if (frame.id() >= site_by_frame_.size()) site_by_frame_.resize(2 * size_t{frame.id()} + 1024);
  site_by_frame_[frame.id()] = sites_.intern(frame, address) + 1;
  return site_by_frame_[frame.id()] - 1;
}

inline uint32_t ReportCollector::site_of(const session::Frame& frame, Address address) {
  const uint32_t known = frame.id() < site_by_frame_.size() ? site_by_frame_[frame.id()] : 0;
  return known != 0 ? known - 1 : find_site(frame, address);
}

inline void ReportCollector::count_flat(uint32_t context, const session::Frame& frame, perfdata::CpuMode mode,
                                        uint64_t period) {
  const auto found =
      flat_counts_.try_emplace({&frame, uint64_t{context} << 8 | raw(mode)}, FlatCount{{}, position_}).first;
  found->second.weight += {period, 1};
}

void ReportCollector::count_branches(const session::Item& item) {
  const bool matches = filter_.matches_thread(*item.thread);
  totals_[item.event->index] += {sample_.branches.size(), sample_.branches.size()};
  for (size_t index = 0; matches && index < sample_.branches.size(); ++index) {
    const perfdata::Branch branch = sample_.branches[index];
    perfdata::CpuMode mode{};
    const session::Frame& target = resolver_.frame_in_either_space(item, branch.to, mode);
    count_flat(context_of(item, branch), target, mode, 1);
  }
}

void ReportCollector::grow_class_index() {
  std::vector<uint64_t> grown(4 * class_index_.size());
  for (const uint64_t entry : class_index_) {
    if (entry == 0) continue;
    size_t slot = entry >> 32 & (grown.size() - 1);
    while (grown[slot] != 0) slot = (slot + 1) & (grown.size() - 1);
    grown[slot] = entry;
  }
  class_index_ = std::move(grown);
}

void ReportCollector::count_stack(const session::Item& item, uint32_t context, const session::Frame& frame) {
  constexpr uint64_t kMix = 0x9e3779b97f4a7c15;
  const std::vector<session::StackFrame>& frames = stacks_.build(item, sample_).frames;
  const uint32_t site = site_of(frame, sample_.ip);
  const size_t size = frames.size();
  uint64_t hash = (uint64_t{context} << 32 | site) * kMix;
  chain_.resize(size);
  for (size_t index = 0; index < size; ++index) {
    const uint32_t link = site_of(*frames[index].frame, frames[index].address);
    chain_[layout_.callers_first ? size - 1 - index : index] = link;
    hash = (std::rotl(hash, 23) ^ link) * kMix;
  }

  const size_t mask = class_index_.size() - 1;
  size_t slot = hash >> 32 & mask;
  for (; class_index_[slot] != 0; slot = (slot + 1) & mask) {
    if ((class_index_[slot] ^ hash) >> 32 != 0) continue;
    SampleClass& known = classes_[static_cast<uint32_t>(class_index_[slot]) - 1];
    if (known.context == context && known.site == site && known.mode == sample_.mode &&
        std::ranges::equal(chain_of(known), chain_)) {
      known.weight += {sample_.period, 1};
      return;
    }
  }
  if (chain_sites_.size() + size > UINT32_MAX)
    throw Error(ErrorKind::Unsupported, "too many distinct stacks; use more --jobs");
  classes_.push_back({{sample_.period, 1},
                      position_,
                      context,
                      site,
                      static_cast<uint32_t>(chain_sites_.size()),
                      static_cast<uint32_t>(size),
                      sample_.mode});
  chain_sites_.insert(chain_sites_.end(), chain_.begin(), chain_.end());
  class_index_[slot] = hash >> 32 << 32 | classes_.size();
  if (2 * classes_.size() > class_index_.size()) grow_class_index();
}

void ReportCollector::process(const session::Batch& batch, TextBuffer& /*out*/) {
  const bool has_window = filter_.has_window();
  const bool selects_threads = filter_.selects_threads();
  const bool needs_stacks = layout_.needs_stacks();
  recent_contexts_.fill({});  // a thread's address may be another's in a later batch
  position_ = batch.serial << 32;
  for (const session::Item& item : batch.items) {
    batch.prefetch_after(item);
    if (!item.is_sample()) continue;
    ++position_;
    if (!needs_tail_) {
      session::decode_head(item, sample_);
    } else if (!resolver_.decode(batch, item, sample_)) {
      continue;
    }
    if (has_window && !filter_.in_window(item, sample_)) continue;
    if (layout_.branches) {
      count_branches(item);
      continue;
    }
    totals_[item.event->index] += {sample_.period, 1};
    if (selects_threads && !filter_.matches_thread(*item.thread)) continue;
    const uint32_t context = context_of(item, {});
    const session::Frame& frame = resolver_.frame(item, sample_.mode, sample_.ip);
    if (needs_stacks) {
      count_stack(item, context, frame);
    } else {
      count_flat(context, frame, sample_.mode, sample_.period);
    }
  }
}

void ReportCollector::finish() {
  classes_.reserve(classes_.size() + flat_counts_.size());
  const bool shows_symbols = layout_.site_detail() != SiteTable::Detail::Object;
  for (const auto& [key, count] : flat_counts_) {
    if (shows_symbols) resolver_.note_sample(*key.first, false, count.weight.samples);
    classes_.push_back({count.weight, count.first_seen, static_cast<uint32_t>(key.second >> 8),
                        site_of(*key.first, Address{0}), 0, 0, static_cast<perfdata::CpuMode>(key.second & 0xff)});
  }
}

CollectedSamples ReportCollector::take() {
  finish();
  flat_counts_.clear();
  context_ids_.clear();
  class_index_ = std::vector<uint64_t>(1024);
  return {std::exchange(contexts_, {}), std::exchange(classes_, {}), std::exchange(chain_sites_, {}),
          std::exchange(totals_, std::vector<SampleWeight>(totals_.size())), std::exchange(texts_, {})};
}

}  // namespace perfly::profile
