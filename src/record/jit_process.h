// One program that has made code at run time, and the files in which it names that code. They may lie in a container,
// under the pid that it has there, and vanish with it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "perfdata/side_band.h"
#include "record/followed_file.h"
#include "record/map_owner.h"
#include "record/reused_addresses.h"

namespace perfly::record {

class JitProcess {
 public:
  // The program has its pid from the recording's time `since` on. If it has ended already, `recording_start` (since
  // 1970) stands for when it began.
  JitProcess(Pid pid, uint64_t since, uint64_t recording_start);

  // `relative` is a process that may share its root.
  void add_dump(const perfdata::MmapRecord& mapping, uint64_t time, Pid relative);
  // Makes the program's files those of the one that follows it, where they were mapped after `time`.
  void hand_over_dumps(JitProcess& next, uint64_t time);

  // Call it before each `read` for a live reader. That keeps the first answer for an address of a map, even if it was
  // none, and gives a forked child its parent's map. So only what the first `read` finds goes as the map, and nothing
  // of a child's. Other lines become named code, which holds from `time` on.
  void name_new_code_from(uint64_t time, bool is_forked);
  // Appends records for what it has written since the last call, and gives how many of its bytes they hold.
  uint64_t read(std::string& records, uint64_t most, std::optional<int64_t> clock_offset);
  // The record that says that nothing more follows.
  std::string end_record(bool has_ended) const;
  bool has_ended() const;

 private:
  struct Dump {
    FollowedFile file;
    uint64_t inode = 0;
    uint64_t since = 0;
    bool is_announced = false;
    bool is_abandoned = false;
  };

  std::string map_path() const;
  void open_map();
  void append_lines(std::string_view text, bool starts_again, std::string& records);
  void append_live_lines(std::string_view more, uint64_t time, std::string& records);

  Pid pid_;
  uint64_t since_;
  uint64_t start_ticks_;
  uint64_t start_time_;  // since 1970
  MapOwner map_owner_;
  std::optional<int64_t> clock_lead_;  // of its CLOCK_MONOTONIC over ours
  FileDescriptor own_folder_;          // its /tmp, unless that is ours
  std::string map_name_;
  FollowedFile map_;
  ReusedAddresses reused_;
  uint64_t map_was_read_at_ = 0;  // to its end, by the recording's clock
  std::optional<uint64_t> live_time_;
  std::string unfinished_line_;  // for a live reader
  bool map_is_announced_ = false;
  bool map_is_refused_ = false;
  std::vector<Dump> dumps_;
};

}  // namespace perfly::record
