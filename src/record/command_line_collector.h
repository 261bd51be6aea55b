// Reads the command lines of the recorded processes while they live. The kernel's records hold only 15 bytes of a name.
#pragma once

#include <map>
#include <string>

#include "perfdata/side_band.h"
#include "record/command_line_cache.h"

namespace perfly::record {

class CommandLineCollector {
 public:
  // Each step of the recorder that may pass records on late has a collector, and they share the cache.
  explicit CommandLineCollector(CommandLineCache& cache) : cache_(cache) {}

  // In the order of time.
  void add_comm(const perfdata::CommRecord& comm, uint64_t time);
  // The records for the programs that have begun since the last call, and are in the cache or still running.
  std::string read_round();

 private:
  struct Program {
    uint64_t since;
    std::string name;
    bool was_tried = false;
  };
  std::string words_of(Pid pid, const Program& program);

  CommandLineCache& cache_;
  std::map<Pid, Program> unread_;
};

}  // namespace perfly::record
