#include "record/jit_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "capture/kernel/descriptors.h"
#include "capture/kernel/system_files.h"
#include "capture/sampling/mapped_binary.h"
#include "perfdata/extension_encoder.h"
#include "symbols/this_machine.h"

namespace perfly::record {
namespace {

constexpr uint64_t kNanosecondsInSecond = 1'000'000'000;

bool is_same_inode(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool is_our_temporary_folder(const std::string& path) {
  struct stat theirs{};
  struct stat ours{};
  return stat(path.c_str(), &theirs) == 0 && stat("/tmp", &ours) == 0 && is_same_inode(theirs, ours);
}

// How far a time namespace has moved CLOCK_MONOTONIC: "monotonic SECONDS NANOSECONDS".
int64_t monotonic_shift_of(std::string_view process) {
  const std::string text = capture::read_trimmed(fmt::format("/proc/{}/timens_offsets", process));
  const auto words = split(std::string_view(text).substr(0, text.find('\n')), ' ');
  if (words.size() != 3) return 0;
  return parse_signed(words[1]).value_or(0) * int64_t{kNanosecondsInSecond} + parse_signed(words[2]).value_or(0);
}

uint64_t wall_time_of_ticks(uint64_t ticks) {
  const uint64_t boot = clock_time(CLOCK_REALTIME) - clock_time(CLOCK_BOOTTIME);
  return boot + ticks * (kNanosecondsInSecond / sysconf(_SC_CLK_TCK));
}

}  // namespace

JitProcess::JitProcess(Pid pid, uint64_t since, uint64_t recording_start)
    : pid_(pid),
      since_(since),
      start_ticks_(symbols::start_ticks_of(pid)),
      start_time_(start_ticks_ != 0 ? wall_time_of_ticks(start_ticks_) : recording_start),
      map_name_(fmt::format("perf-{}.map", raw(pid))) {
  const std::string status = capture::read_trimmed(fmt::format("/proc/{}/status", raw(pid)));
  if (status.empty()) return;
  clock_lead_ = monotonic_shift_of(std::to_string(raw(pid))) - monotonic_shift_of("self");
  map_owner_ = MapOwner(status);
  const auto pids = split(capture::keyed_value(status, "NSpid"), '\t');
  const std::string folder = fmt::format("/proc/{}/root/tmp", raw(pid));
  if (!is_our_temporary_folder(folder)) {
    own_folder_ = FileDescriptor(open(folder.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    // In our /tmp, its inner pid would name another process's map.
    if (!own_folder_) return;
  }
  if (!pids.empty()) map_name_ = fmt::format("perf-{}.map", pids.back());
}

void JitProcess::add_dump(const perfdata::MmapRecord& mapping, uint64_t time, Pid relative) {
  if (std::ranges::count(dumps_, mapping.inode, &Dump::inode) != 0) return;
  const uint64_t start = raw(mapping.start);
  FileDescriptor file = capture::open_mapped_file(
      {pid_, start, start + mapping.length, std::string(mapping.path), mapping.inode, {}, mapping.inode_generation},
      relative);
  if (file) dumps_.push_back({FollowedFile(std::move(file)), mapping.inode, time});
}

void JitProcess::hand_over_dumps(JitProcess& next, uint64_t time) {
  for (; !dumps_.empty() && dumps_.back().since > time; dumps_.pop_back())
    next.dumps_.push_back(std::move(dumps_.back()));
}

std::string JitProcess::map_path() const {
  return (own_folder_ ? capture::path_of_descriptor(own_folder_) : "/tmp") + '/' + map_name_;
}

// Anyone may have put something there, and a link may lead to a file that only we can read.
void JitProcess::open_map() {
  const FileDescriptor handle(open(map_path().c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  struct stat followed{};
  if (!handle || fstat(handle.get(), &status) != 0) return;
  if (map_.descriptor() && fstat(map_.descriptor().get(), &followed) == 0 && is_same_inode(status, followed)) return;
  map_is_refused_ = !S_ISREG(status.st_mode) || status.st_nlink > 1 || !map_owner_.may_be(status.st_uid);
  if (map_is_refused_) return;
  map_ = FollowedFile(FileDescriptor(open(capture::path_of_descriptor(handle).c_str(), O_RDONLY | O_CLOEXEC)));
  map_is_refused_ = !map_.descriptor();
  // An earlier process with this pid left it. The times of files lag by up to a tick.
  constexpr uint64_t kTick = 10'000'000;
  if (nanoseconds_of(status.st_mtim) + kTick < start_time_) map_.skip_to_end();
}

void JitProcess::name_new_code_from(uint64_t time, bool is_forked) {
  live_time_ = time;
  map_is_announced_ = map_is_announced_ || is_forked;
}

void JitProcess::append_lines(std::string_view text, bool starts_again, std::string& records) {
  const std::string kept = (starts_again ? "\n" : "") + reused_.filter(text, pid_, map_was_read_at_, records);
  // Even an empty piece tells the reader of a stream that the map will come this way.
  if (kept.empty() && (map_is_announced_ || map_is_refused_)) return;
  records += perfdata::encode_jit_file_piece(pid_, since_, {.bytes = as_bytes(kept)});
  map_is_announced_ = true;
}

void JitProcess::append_live_lines(std::string_view more, uint64_t time, std::string& records) {
  constexpr size_t kLongestLine = 64 << 10;
  const std::string text = unfinished_line_ + std::string(more);
  const std::string_view lines = std::string_view(text).substr(0, text.rfind('\n') + 1);
  unfinished_line_ = text.substr(lines.size(), kLongestLine);
  if (std::exchange(map_is_announced_, true)) {
    records += encode_lines_as_named_code(lines, pid_, time);
  } else if (!lines.empty()) {
    records += perfdata::encode_jit_file_piece(pid_, since_, {.bytes = as_bytes(lines)});
  }
}

uint64_t JitProcess::read(std::string& records, uint64_t most, std::optional<int64_t> clock_offset) {
  const uint64_t now = monotonic_time();
  const int before = map_.descriptor().get();
  open_map();
  // A map that is written anew goes on from the old one, whose lines the later ones override.
  const bool starts_again = map_.restart_if_rewritten() || (before >= 0 && before != map_.descriptor().get());
  const std::string text = map_.read_more(most);
  uint64_t count = text.size();
  if (starts_again) {
    reused_ = {};
    unfinished_line_.clear();
  }
  live_time_ ? append_live_lines(text, *live_time_, records) : append_lines(text, starts_again, records);
  if (count < most && clock_offset) map_was_read_at_ = now + *clock_offset;

  std::optional<int64_t> own_offset;
  if (clock_offset && clock_lead_) own_offset = *clock_offset - *clock_lead_;
  for (Dump& dump : dumps_) {
    dump.is_abandoned = dump.is_abandoned || dump.file.restart_if_rewritten();
    const std::string bytes = dump.is_abandoned ? "" : dump.file.read_more(most - count);
    count += bytes.size();
    if (std::exchange(dump.is_announced, true) && bytes.empty()) continue;
    records += perfdata::encode_jit_file_piece(pid_, dump.since, {true, own_offset, as_bytes(bytes)});
  }
  return count;
}

std::string JitProcess::end_record(bool has_ended) const {
  // What was not copied is left for the reader, who has no more rights than its user.
  const uint64_t copied_until = map_is_refused_ ? start_time_
                                : has_ended     ? UINT64_MAX
                                                : clock_time(CLOCK_REALTIME_COARSE) - 1;
  return perfdata::encode_jit_files_end(pid_, since_, {copied_until, start_ticks_});
}

// The main thread may end before the others.
bool JitProcess::has_ended() const {
  if (start_ticks_ == 0 || symbols::start_ticks_of(pid_) != start_ticks_) return true;
  const std::string status = capture::read_trimmed(fmt::format("/proc/{}/status", raw(pid_)));
  return capture::keyed_value(status, "State").starts_with('Z') && capture::keyed_value(status, "Threads") == "1";
}

}  // namespace perfly::record
