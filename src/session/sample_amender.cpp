#include "session/sample_amender.h"

#include <algorithm>

#include "perfdata/side_band.h"

namespace perfly::session {

SampleAmender::SampleAmender(const perfdata::Header& header, Diagnostics& diagnostics)
    : header_(header),
      diagnostics_(diagnostics),
      has_readings_(header.samples(perfdata::sample_bit::kRead)),
      has_deferred_chains_(std::ranges::any_of(header.events, [](const perfdata::Event& event) {
        return event.attr.has(perfdata::AttrFlag::DeferCallchain);
      })) {}

[[gnu::noinline]] void SampleAmender::add(const Item& item, Batch& batch) {
  if (has_deferred_chains_ && decode_tail(item, sample_)) {
    const perfdata::U64Array& chain = sample_.callchain;
    if (chain.size() >= 2 && chain[chain.size() - 2] == perfdata::chain_marker::kUserDeferred) {
      waiting_[item.thread->tid].push_back(
          {item, chain[chain.size() - 1], batch.block_of(item), item.thread->shared_from_this()});
      return;
    }
  }
  append(item, {}, batch);
}

void SampleAmender::append(Item item, perfdata::U64Array deferred_chain, Batch& batch) {
  const perfdata::Event& writer = *item.event;
  const bool has_ids = (writer.attr.read_format & perfdata::read_bit::kId) != 0;
  if (!writer.attr.samples(perfdata::sample_bit::kRead) || !has_ids || !decode_tail(item, sample_)) {
    if (!deferred_chain.empty())
      item.amendment = &batch.amendments.emplace_back(Amendment{.deferred_callchain = deferred_chain});
    batch.items.push_back(item);
    return;
  }
  // An inherited counter counts for each thread on its own.
  const Tid owner = writer.attr.has(perfdata::AttrFlag::Inherit) ? item.thread->tid : Tid::None;
  for (size_t index = 0; index < sample_.read.size(); ++index) {
    const perfdata::ReadValues::Count count = sample_.read[index];
    item.event = header_.events.size() == 1 ? &writer : header_.events.find_by_id(count.id);
    if (item.event == nullptr) {
      diagnostics_.count("skipped a counter reading whose id belongs to no event", batch.offset_of(item));
      continue;
    }
    const uint64_t increase = count.value - std::exchange(last_readings_[{count.id, owner}], count.value);
    if (increase == 0) continue;
    item.amendment = &batch.amendments.emplace_back(Amendment{&writer, increase, count.id, deferred_chain});
    batch.items.push_back(item);
  }
}

void SampleAmender::resume(Waiting& waiting, perfdata::U64Array deferred_chain, Batch& batch) {
  if (batch.blocks.empty() || batch.blocks.back() != waiting.block) batch.blocks.push_back(std::move(waiting.block));
  batch.threads.push_back(std::move(waiting.thread));
  append(waiting.item, deferred_chain, batch);
}

void SampleAmender::complete(const Item& chain, Batch& batch) {
  const perfdata::DeferredChainRecord deferred = perfdata::parse_deferred_chain(chain.record);
  auto node = waiting_.extract(chain.thread->tid);
  if (node.empty()) return;
  for (Waiting& waiting : node.mapped()) {
    resume(waiting, waiting.cookie == deferred.cookie ? deferred.chain : perfdata::U64Array(), batch);
  }
}

void SampleAmender::flush(Batch& batch) {
  std::vector<Waiting> all;
  for (auto& [tid, samples] : std::exchange(waiting_, {})) std::ranges::move(samples, std::back_inserter(all));
  std::ranges::stable_sort(all, {}, [](const Waiting& waiting) { return waiting.item.time; });
  for (Waiting& waiting : all) resume(waiting, {}, batch);
}

}  // namespace perfly::session
