#include "record/command_line_collector.h"

#include <fmt/core.h>

#include "base/file.h"
#include "perfdata/extension_encoder.h"

namespace perfly::record {

void CommandLineCollector::add_comm(const perfdata::CommRecord& comm, uint64_t time) {
  if (raw(comm.pid) <= 0 || comm.tid != main_thread_of(comm.pid)) return;
  // The records of processes that were running already have no time.
  if (comm.is_exec || time == 0) {
    unread_[comm.pid] = {time, std::string(comm.name)};
  } else if (const auto renamed = unread_.find(comm.pid); renamed != unread_.end()) {
    renamed->second.name = comm.name;
  }
}

std::string CommandLineCollector::words_of(Pid pid, const Program& program) {
  if (std::optional<std::string> cached = cache_.find(pid, program.since, program.name)) return std::move(*cached);
  std::string words = try_read_file(fmt::format("/proc/{}/cmdline", raw(pid))).value_or("");
  // With another name, it may have gone on to a program that these words belong to.
  if (words.empty() || try_read_file(fmt::format("/proc/{}/comm", raw(pid))) != program.name + "\n") return {};
  cache_.add(pid, program.since, program.name, words);
  return words;
}

std::string CommandLineCollector::read_round() {
  std::string records;
  for (auto entry = unread_.begin(); entry != unread_.end();) {
    auto& [pid, program] = *entry;
    const std::string words = words_of(pid, program);
    const bool is_read = !words.empty();
    if (is_read) records += perfdata::encode_command_line(pid, program.since, words);
    // The kernel tells of an exec before the new program has its words.
    entry = is_read || std::exchange(program.was_tried, true) ? unread_.erase(entry) : std::next(entry);
  }
  return records;
}

}  // namespace perfly::record
