#include "record/record_survey.h"

#include <sys/mman.h>

#include <algorithm>

#include "perfdata/sample.h"
#include "perfdata/side_band.h"
#include "record/whole_records.h"
#include "symbols/object_store.h"

namespace perfly::record {

static bool may_hold_jit_code(const perfdata::MmapRecord& map) {
  if (!map.path.starts_with('/')) return map.path != "[vdso]" && map.path != "[vsyscall]";
  return map.path == "//anon" || map.path == "/dev/zero" || map.path.ends_with(" (deleted)") ||
         (map.flags & MAP_SHARED) != 0;
}

RecordSurvey::RecordSurvey(const perfdata::Description& description, CommandLineCache& command_lines,
                           Diagnostics& diagnostics, Reader reader)
    : is_live_(reader == Reader::Live), jit_files_(clock_, diagnostics), command_lines_(command_lines) {
  for (const perfdata::DescribedEvent& described : description.events) {
    perfdata::Event& event = events_.add(described.attr);
    for (const uint64_t id : described.ids) events_.add_id(event, id);
    // Which binaries a copied stack leads through is known only once it is unwound.
    if (described.attr.samples(perfdata::sample_bit::kStackUser | perfdata::sample_bit::kBranchStack))
      binaries_.want_all();
  }
  periods_.resize(events_.size());
}

uint64_t RecordSurvey::period_of(uint64_t id) const {
  const perfdata::Event* event = events_.find_by_id(id);
  return event != nullptr ? periods_[event->index] : 0;
}

void RecordSurvey::add(std::span<const std::string_view> pieces) {
  for (std::string_view piece : pieces) {
    if (!wrapped_.empty()) {
      // Records and buffers are multiples of 8 bytes, so a header is never split.
      const size_t size = perfdata::Record::at(as_bytes(wrapped_).data(), kHostOrder).size;
      const std::string_view rest = piece.substr(0, size - wrapped_.size());
      wrapped_ += rest;
      piece.remove_prefix(rest.size());
      add_whole_records(wrapped_);
    }
    wrapped_ = add_whole_records(piece);
  }
  apply_changes();
}

void RecordSurvey::apply_changes() {
  std::ranges::stable_sort(changes_, {}, [](const auto& change) { return change.first; });
  clock_.observe(std::max(last_time_, changes_.empty() ? 0 : changes_.back().first));
  for (const auto& [time, bytes] : changes_)
    apply_change(perfdata::Record::at(as_bytes(bytes).data(), kHostOrder), time);
  changes_.clear();
}

void RecordSurvey::apply_change(const perfdata::Record& record, uint64_t time) {
  using perfdata::RecordType;
  if (record.type == RecordType::Mmap2) {
    const perfdata::MmapRecord map = perfdata::parse_mmap(record);
    const bool is_dump = symbols::is_jit_dump_path(map.path);
    if (!map.executable && !is_dump) return;
    const auto known = parents_.find(map.pid);
    const Pid parent = known == parents_.end() ? Pid::None : known->second;
    if (is_dump || (is_live_ ? may_hold_jit_code(map) : !binaries_.add_mapping(map, time, parent)))
      jit_files_.add_mapping(map, time, parent);
  } else if (record.type == RecordType::Comm) {
    const perfdata::CommRecord comm = perfdata::parse_comm(record);
    if (!is_live_) command_lines_.add_comm(comm, time);
    if (comm.is_exec) jit_files_.add_exec(comm.pid, time);
  } else if (const perfdata::TaskRecord task = perfdata::parse_task(record); record.type == RecordType::Exit) {
    ++exits_;
    if (task.tid == main_thread_of(task.pid)) jit_files_.add_exit(task.pid);
  } else if (task.pid != task.parent_pid) {
    parents_[task.pid] = task.parent_pid;
    if ((record.misc & perfdata::misc_bit::kForkSynthesized) == 0) jit_files_.add_fork(task.pid, task.parent_pid, time);
  }
}

std::string_view RecordSurvey::add_whole_records(std::string_view bytes) {
  return for_each_whole_record(bytes, [&](const perfdata::Record& record) { add_record(record); });
}

void RecordSurvey::add_record(const perfdata::Record& record) {
  using perfdata::RecordType;
  if (record.type == RecordType::Sample) {
    add_sample(record);
  } else if (record.type == RecordType::Mmap2 || record.type == RecordType::Comm || record.type == RecordType::Fork ||
             record.type == RecordType::Exit) {
    const perfdata::Event* event = events_.find(record);
    changes_.emplace_back(perfdata::parse_trailer(record, event != nullptr ? *event : events_[0]).time,
                          as_text(record.bytes()));
  } else if (record.type == RecordType::Lost) {
    lost_records_ += perfdata::parse_lost(record).count;
  } else if (record.type == RecordType::LostSamples) {
    lost_samples_ += perfdata::parse_lost(record).count;
  } else if (record.type == RecordType::Throttle) {
    ++throttles_;
  }
}

void RecordSurvey::add_sample(const perfdata::Record& record) {
  ++samples_;
  const perfdata::Event* event = events_.find(record);
  if (event == nullptr || record.size < event->layout.tail) return;
  perfdata::Sample& sample = sample_;
  perfdata::decode_sample_head(record, *event, sample);
  periods_[event->index] += sample.period;
  if (sample.time != 0) first_time_ = std::min(first_time_, sample.time);
  last_time_ = std::max(last_time_, sample.time);

  jit_files_.add_sample(sample.pid);
  if (is_live_) return;
  if (!perfdata::is_guests(sample.mode)) binaries_.add_hit(raw(sample.ip));
  if (sample.mode == perfdata::CpuMode::Kernel) binaries_.want_kernel();
  if (!event->attr.samples(perfdata::sample_bit::kCallchain) || binaries_.wants_all()) return;
  if (!perfdata::decode_sample_tail(record, *event, sample)) return;
  for (size_t i = 0; i < sample.callchain.size(); ++i) binaries_.add_hit(sample.callchain[i]);
}

}  // namespace perfly::record
