// Takes command lines from the thread that first hears of an exec to the file, which may get that record much later:
// once unwinding has caught up, or with --overwrite at the end. By then a short job has gone. Safe on any thread.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/types.h"

namespace perfly::record {

class CommandLineCache {
 public:
  // `since` is the time of the exec, or 0 for a process that was running already. `name` is as in COMM records.
  void add(Pid pid, uint64_t since, std::string name, std::string words);
  // With 0, the latest that the process had under that name, since a later file repeats its COMM without the time.
  std::optional<std::string> find(Pid pid, uint64_t since, std::string_view name) const;

 private:
  using Exec = std::pair<Pid, uint64_t>;
  struct Program {
    std::string name;
    std::string words;
  };

  mutable std::mutex mutex_;
  std::map<Exec, Program> programs_;
  std::deque<Exec> oldest_first_;
  size_t bytes_ = 0;
};

}  // namespace perfly::record
