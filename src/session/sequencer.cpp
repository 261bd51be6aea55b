#include "session/sequencer.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/parallel.h"
#include "perfdata/event_name.h"
#include "perfdata/features.h"
#include "session/sample_run.h"

namespace perfly::session {

using perfdata::Record;
using perfdata::RecordType;

static bool defers_chains(const perfdata::Header& header) {
  return std::ranges::any_of(
      header.events, [](const perfdata::Event& event) { return event.attr.has(perfdata::AttrFlag::DeferCallchain); });
}

static bool is_hosts_sample(const TimeSorter::Entry& entry) {
  return entry.type == raw(RecordType::Sample) && !perfdata::is_guests(Record{.misc = entry.misc}.cpu_mode());
}

// Field by field: copying an Item that was just assembled stalls the processor.
[[gnu::always_inline]] static inline void append_item(Batch& batch, const Record& record, const perfdata::Event& event,
                                                      const Thread* thread, uint64_t time) {
  Item& item = batch.items.emplace_back();
  prefetch_to_write(&item + 24);
  item.record.data = record.data;
  item.record.size = record.size;
  item.record.type = record.type;
  item.record.misc = record.misc;
  item.record.order = record.order;
  item.event = &event;
  item.thread = thread;
  item.time = time;
}

Sequencer::Sequencer(perfdata::Recording& recording, ObjectFinder& objects, ThreadTable& threads, CgroupNames& cgroups,
                     Tally& tally, Plan plan)
    : recording_(recording),
      reader_(recording.reader()),
      events_(recording.header().events),
      objects_(objects),
      threads_(threads),
      cgroups_(cgroups),
      tally_(tally),
      plan_(std::move(plan)),
      sorter_(!plan_.in_any_order || !plan_.stages.empty() || defers_chains(recording.header()) ||
              recording.header().samples(perfdata::sample_bit::kRead)),
      // Without times on the records about maps, sorting would put them all before the first sample.
      sorts_((recording.header().is_pipe || events_[0].attr.has(perfdata::AttrFlag::SampleIdAll))),
      trusts_rounds_(!recording.header().has(perfdata::Feature::DirectoryFormat)) {
  tally_.events.resize(events_.size());
  if (plan_.as_recorded) return;
  const perfdata::Event* blocked = events_.find_by_name(perfdata::kPerfOffCpuEventName);
  if (blocked != nullptr && blocked->attr.samples(perfdata::sample_bit::kRaw)) sampled_by_bpf_ = blocked;
  if (defers_chains(recording.header())) deferred_chains_.emplace(plan_.side_band);
  if (recording.header().samples(perfdata::sample_bit::kRead))
    counter_readings_.emplace(recording.header(), recording.diagnostics());
}

[[gnu::noinline]] const Thread* Sequencer::find_and_pin_thread(Pid pid, Tid tid, Batch& batch) {
  ThreadTable::Entry& entry = threads_.current(pid, tid);
  if (entry.pinned_in != batch.serial) {
    entry.pinned_in = batch.serial;
    batch.threads.push_back(entry.view);
  }
  return entry.view.get();
}

[[gnu::always_inline]] inline const Thread* Sequencer::pin_thread(Pid pid, Tid tid, Batch& batch) {
  RecentThread& recent = recent_threads_[static_cast<uint32_t>(raw(tid)) % recent_threads_.size()];
  if (recent.epoch != epoch_ || recent.tid != tid || recent.pid != pid) {
    recent = {pid, tid, epoch_, find_and_pin_thread(pid, tid, batch)};
  }
  return recent.thread;
}

void Sequencer::apply_side_band(const Item& item, Pid& pid, Tid& tid) {
  const Record& record = item.record;
  const auto about = [&](const auto& subject) -> const auto& {
    pid = subject.pid;
    tid = subject.tid;
    return subject;
  };
  Tally::PerEvent& counts = tally_.events[item.event->index];
  switch (record.type) {
    case RecordType::Mmap:
    case RecordType::Mmap2:
      return threads_.apply_mmap(about(perfdata::parse_mmap(record)), record.cpu_mode(), item.time);
    case RecordType::HeaderEventType:
      return threads_.apply_named_code(*perfdata::parse_extension(record));
    case RecordType::Comm:
      return threads_.apply_comm(about(perfdata::parse_comm(record)));
    case RecordType::Fork:
      return threads_.apply_fork(about(perfdata::parse_task(record)),
                                 (record.misc & perfdata::misc_bit::kForkSynthesized) != 0);
    case RecordType::Exit:
      return threads_.apply_exit(about(perfdata::parse_task(record)));
    case RecordType::Ksymbol:
      return threads_.apply_ksymbol(perfdata::parse_ksymbol(record));
    case RecordType::Lost:
      counts.lost_records += perfdata::parse_lost(record).count;
      tally_.lost_records += perfdata::parse_lost(record).count;
      break;
    case RecordType::LostSamples:
      return count_lost_samples(item);
    case RecordType::Cgroup: {
      Cursor body = record.body();
      const uint64_t id = body.u64();
      return cgroups_.add(id, body.c_string(), item.time);
    }
    case RecordType::CallchainDeferred:
      perfdata::parse_deferred_chain(record);  // only to know that the stage can
      break;
    case RecordType::Throttle:
      ++counts.throttles;
      break;
    case RecordType::Switch:
    case RecordType::SwitchCpuWide:
      perfdata::parse_switch(record);  // only to know that workers can
      break;
    default:
      break;
  }
}

void Sequencer::count_lost_samples(const Item& item) {
  constexpr uint16_t kDroppedByBpfFilter = 1 << 15;  // on purpose, so it is no loss
  const uint64_t count = perfdata::parse_lost(item.record).count;
  if ((item.record.misc & kDroppedByBpfFilter) != 0) return;
  tally_.events[item.event->index].lost_samples += count;
  tally_.lost_samples += count;
  if (item.time == 0) tally_.retold_as_lost_samples += count;
}

[[gnu::noinline]] void Sequencer::deliver_side_band(Item item, Pid pid, Tid tid, Batch& batch) {
  ++epoch_;
  try {
    apply_side_band(item, pid, tid);
    if (!plan_.side_band && !(deferred_chains_ && item.record.type == RecordType::CallchainDeferred)) return;
    item.thread = pin_thread(pid, tid, batch);
    batch.items.push_back(item);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Format) throw;
    damaged_.count(item.record.type, batch.offset_of(item), recording_.diagnostics());
  }
}

// The record names whichever thread the BPF program ran in. The one that the sample is about comes first in RAW.
[[gnu::noinline]] void Sequencer::deliver_sampled_by_bpf(Item item, Batch& batch) {
  perfdata::Sample sample;
  if (!decode_tail(item, sample) || sample.raw.size() < 8) {
    return recording_.diagnostics().count("skipped an off-CPU sample that is cut short", batch.offset_of(item));
  }
  item.thread = pin_thread(Pid{load<int32_t>(sample.raw.data(), item.record.order)},
                           Tid{load<int32_t>(sample.raw.data() + 4, item.record.order)}, batch);
  batch.items.push_back(item);
}

[[gnu::always_inline]] inline void Sequencer::deliver(const Record& record, const perfdata::Event& event, uint64_t time,
                                                      Pid pid, Tid tid, Batch& batch) {
  batch_bytes_ += record.size;
  if (record.type != RecordType::Sample) return deliver_side_band({record, &event, nullptr, time}, pid, tid, batch);
  if (perfdata::is_guests(record.cpu_mode())) {
    batch.items.push_back({record, &event, threads_.guests().pin_inside(*pin_thread(pid, tid, batch), batch), time});
  } else if (&event == sampled_by_bpf_) {
    deliver_sampled_by_bpf({record, &event, nullptr, time}, batch);
  } else {
    append_item(batch, record, event, pin_thread(pid, tid, batch), time);
  }
}

// Most samples are of the thread of the one before, which is the batch's last item.
[[gnu::noinline, gnu::flatten]] void Sequencer::deliver_same_thread(TimeSorter::Released& released, const uint8_t* base,
                                                                    Batch& batch) {
  const TimeSorter::Entry* next = released.next;
  const TimeSorter::Entry* const end =
      next + std::min<size_t>(released.end - next, plan_.batch_size - batch.items.size());
  const auto [pid, tid] = std::pair(next[-1].pid, next[-1].tid);
  const Thread* const thread = batch.items.back().thread;
  const ByteOrder order = batch.items.back().record.order;
  const perfdata::Event* const events = &events_[0];
  const uint64_t limit = released.limit;
  size_t bytes = batch_bytes_;
  for (; next != end && next->time < limit && next->tid == tid && next->pid == pid && is_hosts_sample(*next) &&
         bytes < kMostBatchBytes;
       ++next) {
    prefetch_line(next + 16);
    bytes += next->size;
    append_item(batch, {base + next->offset, next->size, RecordType::Sample, next->misc, order}, events[next->event],
                thread, next->time);
  }
  batch_bytes_ = bytes;
  released.next = next;
}

[[gnu::flatten]] void Sequencer::deliver_released(Batch& batch) {
  const ByteOrder order = recording_.header().order;
  sorter_.drain([&](TimeSorter::Released& released, TimeSorter::Segment& segment) {
    if (segment.pinned_in != batch.serial) {
      segment.pinned_in = batch.serial;
      batch.blocks.push_back(segment.block);
    }
    prefetch_line(released.next + 16);
    const TimeSorter::Entry& entry = *released.next++;
    const Record record{segment.base + entry.offset, entry.size, RecordType{entry.type}, entry.misc, order};
    deliver(record, events_[entry.event], entry.time, entry.pid, entry.tid, batch);
    if (is_full(batch)) return false;
    if (!released.has_next() || released.next->tid != entry.tid || !is_hosts_sample(entry) ||
        sampled_by_bpf_ != nullptr)
      return true;
    deliver_same_thread(released, segment.base, batch);
    return !is_full(batch);
  });
}

void Sequencer::hold_current_block(Batch& batch) {
  if (batch.blocks.empty() || batch.blocks.back() != reader_.block()) batch.blocks.push_back(reader_.block());
}

[[gnu::noinline]] void Sequencer::skip_record(const Record& record, std::string_view reason) {
  recording_.diagnostics().count(fmt::format("skipped a {} record {}", record_type_name(record.type), reason),
                                 reader_.block()->offset_of(record.data));
}

[[gnu::always_inline]] inline Sequencer::Stamp Sequencer::stamp_of(const Record& record) const {
  Stamp stamp{events_.find(record)};
  if (record.type != RecordType::Sample) {
    if (stamp.event == nullptr) stamp.event = &events_[0];  // what it says of threads and maps holds all the same
    const perfdata::Trailer trailer = perfdata::parse_trailer(record, *stamp.event);
    stamp = {stamp.event, trailer.time, trailer.pid, trailer.tid};
  } else {
    if (stamp.event == nullptr || record.size < stamp.event->layout.tail) return {};
    const perfdata::SampleLayout& layout = stamp.event->layout;
    if (layout.time != 0) stamp.time = load<uint64_t>(record.data + layout.time, record.order);
    if (layout.pid != 0) {
      stamp.pid = Pid{load<int32_t>(record.data + layout.pid, record.order)};
      stamp.tid = Tid{load<int32_t>(record.data + layout.pid + 4, record.order)};
    }
  }
  if (stamp.time == UINT64_MAX) stamp.time = 0;
  return stamp;
}

// Whether the record will only wait in the sorter until a later round, so that taking it early changes nothing.
inline bool Sequencer::only_waits(const Record& record, const Stamp& stamp) const {
  return record.type != RecordType::CallchainDeferred && !sorter_.releases(stamp.time);
}

inline void Sequencer::count(const Record& record, const Stamp& stamp, Tally& tally) {
  ++(record.type == RecordType::Sample ? tally.events[stamp.event->index].samples : tally.records[record.type]);
}

[[gnu::always_inline]] inline void Sequencer::enter(const Record& record, const Stamp& stamp,
                                                    const perfdata::RecordReader& from, TimeSorter& sorter) {
  TimeSorter::Entry& entry = sorter.add(stamp.time, record.data, from.block());
  entry.pid = stamp.pid;
  entry.tid = stamp.tid;
  entry.event = stamp.event->index;
  entry.size = record.size;
  entry.misc = record.misc;
  entry.type = raw(record.type);
  if (record.type != RecordType::Sample) sorter.add_barrier();
}

// Unlike the recorder's other records, these take their place in time.
void Sequencer::take_named_code(const Record& record, const perfdata::Extension& extension, Batch& batch) {
  const Tid tid = main_thread_of(extension.pid);
  if (!sorts_ || extension.time == 0 || extension.time == UINT64_MAX) {
    hold_current_block(batch);
    return deliver_side_band({record, &events_[0]}, extension.pid, tid, batch);
  }
  enter(record, {&events_[0], extension.time, extension.pid, tid}, reader_, sorter_);
}

[[gnu::noinline]] void Sequencer::take_recorder_record(const Record& record, Batch& batch) {
  ++tally_.records[record.type];
  if (const auto extension = record.size <= UINT16_MAX ? perfdata::parse_extension(record) : std::nullopt) {
    if (extension->kind == perfdata::ExtensionKind::NamedCode) return take_named_code(record, *extension, batch);
    objects_.recorded_names().take(*extension);
  }
  if (record.type == RecordType::FinishedRound && trusts_rounds_) sorter_.finish_round();
  if (record.type == RecordType::HeaderBuildId && record.size >= perfdata::kSmallestBuildIdEntry) {
    objects_.add_build_id(perfdata::parse_build_id_entry(record));
  }
  if (record.type == RecordType::HeaderAttr && std::ranges::any_of(tally_.events, &Tally::PerEvent::samples))
    skip_record(record, "that comes after the first sample");
  if (plan_.side_band) {
    hold_current_block(batch);
    batch.items.push_back({record});
  }
}

[[gnu::always_inline]] inline void Sequencer::take_record(const Record& record, const Stamp& stamp, Batch& batch) {
  if (stamp.event == nullptr) {
    const bool has_event = events_.find(record) != nullptr;
    return skip_record(record, has_event ? "that is too short for its fields" : "whose id belongs to no event");
  }
  count(record, stamp, tally_);
  if (record.type == RecordType::CallchainDeferred && !deferred_chains_ && !plan_.as_recorded)
    deferred_chains_.emplace(plan_.side_band);
  if (sorts_ && stamp.time != 0) return enter(record, stamp, reader_, sorter_);
  hold_current_block(batch);
  deliver(record, *stamp.event, stamp.time, stamp.pid, stamp.tid, batch);
}

[[gnu::flatten]] void Sequencer::read_until_release(Batch& batch) {
  const bool is_stream = recording_.is_stream();
  const perfdata::Block* last_block = nullptr;
  for (Record record; !is_full(batch);) {
    if (is_stream && !batch.items.empty() && !reader_.has_bytes_at_hand()) return;
    if (!reader_.next(record)) {
      input_ended_ = true;
      return sorter_.release_all();
    }
    if (reader_.block().get() != last_block) {
      last_block = reader_.block().get();
      if (plan_.on_progress) plan_.on_progress(reader_.position(), recording_.size());
    }
    if (perfdata::is_kernel_record(record.type)) {
      take_record(record, stamp_of(record), batch);
      enter_sample_run(reader_, events_, sorter_, tally_);
    } else {
      take_recorder_record(record, batch);
      if (sorter_.has_released()) return;
    }
  }
}

// A round may be many batches long. If it were read all at once, the other threads would have nothing to do meanwhile.
// So as much is read as was delivered. Ending a round early keeps the order, since all that is read here only waits.
[[gnu::flatten]] void Sequencer::read_ahead(size_t count, Batch& batch) {
  if (!reader_.unread_records().empty()) return;
  const bool may_end_rounds = !plan_.rounds_in_place && !plan_.as_recorded;
  for (Record record; count > 0 && reader_.next(record); --count) {
    const Stamp stamp = perfdata::is_kernel_record(record.type) ? stamp_of(record) : Stamp();
    if (only_waits(record, stamp)) {
      take_record(record, stamp, batch);
      count -= enter_sample_run(reader_, events_, sorter_, tally_, count - 1);
    } else if (record.type == RecordType::FinishedRound && may_end_rounds) {
      take_recorder_record(record, batch);
    } else {
      return reader_.unread({{record, reader_.block()}});
    }
  }
}

void Sequencer::read_all_files(unsigned threads) {
  struct alignas(64) FileRecords {
    TimeSorter waiting;
    Tally tally;
    std::deque<perfdata::RecordReader::Held> others;
  };
  if (!sorts_ || !recording_.header().samples(perfdata::sample_bit::kTime)) return;  // nothing would wait
  const std::vector<std::unique_ptr<perfdata::RecordReader>> later = reader_.split_off_files();
  std::deque<FileRecords> files;
  while (files.size() <= later.size())
    files.push_back({TimeSorter(sorter_.keeps_all_order(), later.size() + 1), tally_});
  parallel_for(files.size(), threads, [&](size_t at) {
    perfdata::RecordReader& reader = at == 0 ? reader_ : *later[at - 1];
    for (Record record; reader.next(record);) {
      const Stamp stamp = perfdata::is_kernel_record(record.type) ? stamp_of(record) : Stamp();
      if (only_waits(record, stamp)) {
        count(record, stamp, files[at].tally);
        enter(record, stamp, reader, files[at].waiting);
        enter_sample_run(reader, events_, files[at].waiting, files[at].tally);
      } else {
        files[at].others.push_back({record, reader.block()});
      }
    }
  });

  std::deque<perfdata::RecordReader::Held> others;
  for (FileRecords& file : files) {
    sorter_.append(std::move(file.waiting));
    for (size_t event = 0; event < tally_.events.size(); ++event)
      tally_.events[event].samples += file.tally.events[event].samples;
    for (const auto& [type, records] : file.tally.records) tally_.records[type] += records;
    std::ranges::move(file.others, std::back_inserter(others));
  }
  for (const auto& reader : later) reader_.add_progress_of(*reader);
  reader_.unread(std::move(others));
}

void Sequencer::finish() {
  finished_ = true;
  uint64_t samples = 0;
  for (const Tally::PerEvent& event : tally_.events) samples += event.samples;
  const auto add_count = [&](RecordType type, uint64_t count) {
    if (count > 0) tally_.records[type] = count;
  };
  add_count(RecordType::Sample, samples);
  if (plan_.as_recorded) {  // otherwise they may have been inflated before they came here
    for (const RecordType type : {RecordType::Compressed, RecordType::Compressed2})
      add_count(type, reader_.compressed_record_count(type));
  }

  Diagnostics& diagnostics = recording_.diagnostics();
  if (tally_.lost() > 0) {
    diagnostics.warn(fmt::format("{} records were lost while recording, beside {} samples kept; {}", tally_.lost(),
                                 samples,
                                 tally_.lost_records > 0 ? "a larger buffer (record -m) or a lower rate helps"
                                                         : "no ring buffer is marked as having been full"));
  }
}

void Sequencer::fill(Batch& batch) {
  batch_bytes_ = 0;
  batch.items.clear();
  batch.blocks.clear();
  batch.threads.clear();
  batch.made.clear();
  if (finished_) return;
  ++epoch_;
  batch.serial = ++serial_;
  batch.items.reserve(plan_.batch_size);

  while (!is_full(batch) && !finished_) {
    if (sorter_.has_released()) {
      deliver_released(batch);
    } else if (input_ended_) {
      finish();
    } else if (!batch.items.empty() && recording_.is_stream() && !reader_.has_bytes_at_hand()) {
      break;
    } else {
      read_until_release(batch);
    }
  }
  if (sorter_.has_released() && !input_ended_ && !recording_.is_stream()) read_ahead(batch.items.size(), batch);
  if (deferred_chains_) deferred_chains_->step(batch, finished_);
  if (counter_readings_) counter_readings_->step(batch, finished_);
  if (plan_.on_progress) plan_.on_progress(reader_.position(), recording_.size());
}

}  // namespace perfly::session
