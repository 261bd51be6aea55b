// A command that is forked at once and held before its exec, so that events can be opened on it first.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/types.h"

namespace perfly::capture {

struct ExitStatus {
  int code = 0;
  int signal = 0;  // that ended it
  uint64_t user_nanoseconds = 0;
  uint64_t system_nanoseconds = 0;

  int as_shell_status() const { return signal != 0 ? 128 + signal : code; }
};

class Workload {
 public:
  // Throws if there is no such program. The command gets `signal_mask` if one is given.
  explicit Workload(const std::vector<std::string>& command, bool output_to_stderr = false,
                    const sigset_t* signal_mask = nullptr);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  // Ends the command if it still runs.
  ~Workload();

  Pid pid() const { return pid_; }
  // Lets it exec, and throws if that fails.
  void release();
  void send(int signal) const;
  // Does not wait.
  bool has_ended();
  // Asks it to end with SIGTERM, and insists after two seconds.
  void terminate();
  const std::optional<ExitStatus>& status() const { return status_; }

 private:
  void reap(int options);

  std::string name_;
  Pid pid_ = Pid::None;
  FileDescriptor channel_;
  std::optional<ExitStatus> status_;
};

}  // namespace perfly::capture
