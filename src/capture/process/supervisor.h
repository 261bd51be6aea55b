// Decides how long a measurement lasts: until the command or the watched tasks end, a signal comes, or `stop` is
// called.
#pragma once

#include <poll.h>

#include <atomic>
#include <memory>
#include <span>

#include "capture/process/target.h"
#include "capture/process/workload.h"

namespace perfly::capture {

struct SupervisorOptions {
  // Takes over SIGINT, SIGTERM and their like and passes them to the command. They are blocked in the constructing
  // thread, so it must be the only one so far, and the one that destroys the supervisor.
  bool handle_signals = false;
  bool command_output_to_stderr = false;
};

class Supervisor {
 public:
  // Forks the target's command, if it has one, and holds it.
  Supervisor(const Target& target, const SupervisorOptions& options);
  ~Supervisor();

  Pid command_pid() const { return workload_ ? workload_->pid() : Pid::None; }
  void start();
  // Waits until one of `others` is ready or the time has passed. Returns false once the measurement is over.
  bool wait(int milliseconds, std::span<pollfd> others = {});
  // Safe on any thread and in a signal handler.
  void stop();
  // Ends the command if it still runs. The status is zero without a command, and if we were the ones to end it.
  ExitStatus finish();

  bool was_signalled() const { return signal_deadline_ != 0; }

 private:
  struct Watched {
    int id;
    bool is_process;
    FileDescriptor handle;  // a pidfd, where the kernel has them
  };
  class SignalBlock;

  void take_signals();
  static bool has_ended(const Watched& task);

  std::unique_ptr<SignalBlock> signals_;
  std::unique_ptr<Workload> workload_;
  FileDescriptor command_handle_;
  bool names_tasks_;
  std::vector<Watched> watched_;
  FileDescriptor wake_;
  std::atomic<bool> stopped_ = false;
  uint64_t signal_deadline_ = 0;
};

}  // namespace perfly::capture
