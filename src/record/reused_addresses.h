// A perf map has no times, so where a compiler reuses an address, its later line would rename the earlier samples too.
// But the recorder sees in which round each line appears. Lines that replace those of an earlier round are taken out of
// the map, and become names that hold from that round on.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/types.h"

namespace perfly::record {

class ReusedAddresses {
 public:
  // `text` is the map's next bytes, all written after the recording's time `since`; that is 0 if it is not known.
  // Gives what stays in the map, and appends records for the rest.
  std::string filter(std::string_view text, Pid pid, uint64_t since, std::string& records);

 private:
  struct Line {
    uint64_t end;
    uint64_t since;
    size_t name_hash;
    bool was_taken_out;
  };

  // Notes the line, and tells whether it must be taken out.
  bool add(uint64_t start, Line line);

  std::map<uint64_t, Line> lines_;  // by start; they do not overlap
  bool is_within_line_ = false;
};

// The records that take all these lines out.
std::string encode_lines_as_named_code(std::string_view lines, Pid pid, uint64_t since);

}  // namespace perfly::record
