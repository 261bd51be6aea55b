// Whenever V8 writes a perf map, it also starts isolate-ADDRESS-PID-v8.log in the current folder, for each thread that
// runs JavaScript. No option that NODE_OPTIONS allows prevents it, so these are removed as they appear.
#pragma once

#include <span>
#include <string>

#include "base/file.h"
#include "base/types.h"

namespace perfly::record {

class V8Logs {
 public:
  // `own_pid` is what the process takes for its pid.
  V8Logs(Pid pid, const std::string& own_pid);
  V8Logs(const V8Logs&) = delete;
  V8Logs& operator=(const V8Logs&) = delete;
  ~V8Logs() { remove(); }

  void remove();

 private:
  FileDescriptor current_folder() const;
  void remove_from(const FileDescriptor& folder) const;

  Pid pid_;
  std::string ending_;
  FileDescriptor first_folder_;
  FileDescriptor last_folder_;
};

// V8 aborts if it cannot make its map, and logs to standard output if it cannot make its log. Gives a clause if either
// is to be feared for this command, as far as its words tell where and as whom it will run.
std::string obstacle_to_v8_files(std::span<const std::string> command);

}  // namespace perfly::record
