#include "record/jit_collector.h"

#include <fmt/core.h>

#include "capture/kernel/descriptors.h"
#include "symbols/jit/recorded_jit_files.h"
#include "symbols/object_store.h"

namespace perfly::record {

// A child runs the code that its parent compiled.
void JitCollector::want(Pid pid) {
  while (wanted_.insert(pid).second) {
    const auto parent = forked_from_.find(pid);
    if (parent != forked_from_.end()) pid = parent->second;
  }
}

JitCollector::Followed& JitCollector::follow(Pid pid, uint64_t time) {
  Followed*& followed = current_[pid];
  if (followed != nullptr) return *followed;
  followed =
      &followed_.emplace_back(Followed{pid, JitProcess(pid, taken_since_[pid], clock_.start_time()), time, time});
  constexpr size_t kProcessesWithinUsualLimit = 64;
  if (followed_.size() == kProcessesWithinUsualLimit) capture::raise_open_file_limit();
  return *followed;
}

void JitCollector::add_mapping(const perfdata::MmapRecord& mapping, uint64_t time, Pid parent) {
  Followed& followed = follow(mapping.pid, time);
  followed.last_mapping = std::max(followed.last_mapping, time);
  if (symbols::is_jit_dump_path(mapping.path)) followed.process.add_dump(mapping, time, parent);
}

void JitCollector::add_fork(Pid pid, Pid parent, uint64_t time) {
  add_exec(pid, time);
  if (!current_.contains(parent) && !forked_from_.contains(parent)) return;
  forked_from_[pid] = parent;
  new_children_[pid] = time;
  if (wanted_.contains(pid)) want(parent);
}

// Another CPU's buffer may have given the new program's mappings a round earlier.
void JitCollector::add_exec(Pid pid, uint64_t time) {
  forked_from_.erase(pid);
  new_children_.erase(pid);
  const auto found = current_.find(pid);
  if (found != current_.end() && found->second->first_mapping >= time) return;
  if (const auto since = taken_since_.find(pid); since != taken_since_.end()) since->second = time;
  if (found == current_.end()) return;
  Followed& earlier = *found->second;
  earlier.is_replaced = true;
  current_.erase(found);
  if (earlier.last_mapping > time) earlier.process.hand_over_dumps(follow(pid, earlier.last_mapping).process, time);
}

void JitCollector::add_exit(Pid pid) {
  if (const auto child = new_children_.extract(pid)) follow(pid, child.mapped());
  if (const auto found = current_.find(pid); found != current_.end()) found->second->may_have_ended = true;
}

// A child may go on compiling without mapping anything. Most execute another program at once, and are not followed.
void JitCollector::follow_children() {
  for (const auto& [pid, time] : std::exchange(new_children_, {})) follow(pid, time);
}

std::string JitCollector::read(bool is_last, std::optional<uint64_t> live_since) {
  follow_children();
  constexpr uint64_t kMostAtOnce = 4 << 20, kShortestPause = 10'000'000;
  constexpr uint64_t kMostInAll = symbols::RecordedJitFiles::kMostBytes - (16 << 20);
  // Rounds come quickly when the buffers fill, and each look costs a few system calls for each process.
  const uint64_t pause = is_last || live_since ? 0 : kShortestPause * (followed_.size() / 16);
  if (followed_.empty() || monotonic_time() - last_read_ < pause) return {};
  last_read_ = monotonic_time();

  std::string records;
  uint64_t room = live_since ? kMostInAll : kMostAtOnce;
  for (auto each = followed_.begin(); each != followed_.end() && room != 0;) {
    const bool has_ended = each->is_replaced || ((is_last || each->may_have_ended) && each->process.has_ended());
    const bool is_wanted = wanted_.contains(each->pid) || wanted_.contains(Pid::None);
    const bool is_over_limit = copied_ >= kMostInAll;
    if (is_wanted && is_over_limit) {
      diagnostics_.warn(
          fmt::format("only the first {} MiB of JIT files are in the recording; keep the files to name the rest",
                      kMostInAll >> 20));
    } else if (is_wanted) {
      if (live_since)
        each->process.name_new_code_from(std::max(*live_since, each->first_mapping) + 1,
                                         forked_from_.contains(each->pid));
      const uint64_t count = each->process.read(records, room, clock_.offset());
      each->copied += count;
      room -= count;
      copied_ += count;
    }
    if (room == 0 || !(has_ended || is_last)) {
      ++each;
      continue;
    }
    if (is_wanted && !is_over_limit) records += each->process.end_record(has_ended);
    copied_of_ended_ += each->copied;
    if (!each->is_replaced) current_.erase(each->pid);
    each = followed_.erase(each);
  }
  return records;
}

}  // namespace perfly::record
