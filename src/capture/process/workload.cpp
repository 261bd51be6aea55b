#include "capture/process/workload.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace perfly::capture {
namespace {

// Done before anything is opened or renamed, so that a misspelt command costs no recording.
std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (access(name.c_str(), X_OK) != 0) throw Error::from_errno("cannot run " + name, errno);
    if (!is_regular_file(name)) throw Error(ErrorKind::Permission, "cannot run " + name + ": not a regular file");
    return name;
  }
  const char* variable = std::getenv("PATH");
  const std::string search = std::string(variable != nullptr ? variable : "/bin:/usr/bin") + ':';
  for (size_t start = 0, end = 0; (end = search.find(':', start)) != std::string::npos; start = end + 1) {
    std::string path = (end == start ? "." : search.substr(start, end - start)) + '/' + name;
    if (is_regular_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  throw Error(ErrorKind::NotFound, "cannot run " + name + ": command not found");
}

uint64_t timeval_nanoseconds(const timeval& time) { return time.tv_sec * 1'000'000'000ULL + time.tv_usec * 1000ULL; }

}  // namespace

Workload::Workload(const std::vector<std::string>& command, bool output_to_stderr, const sigset_t* signal_mask)
    : name_(command.at(0)) {
  const std::string program = find_program(name_);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) throw Error::from_errno("socketpair", errno);
  channel_ = FileDescriptor(ends[0]);
  const FileDescriptor childs_end(ends[1]);
  pid_ = Pid{fork()};
  if (raw(pid_) < 0) throw Error::from_errno("cannot start " + name_, errno);
  if (raw(pid_) > 0) return;

  // The caller may have threads, so nothing below allocates.
  close(ends[0]);
  if (signal_mask != nullptr) sigprocmask(SIG_SETMASK, signal_mask, nullptr);
  if (output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(ends[1], &go, 1)) == 1) {
    execvp(program.c_str(), arguments.data());
    const int code = errno;
    ::send(ends[1], &code, sizeof code, MSG_NOSIGNAL);
  }
  _exit(127);
}

Workload::~Workload() { terminate(); }

void Workload::release() {
  ::send(channel_.get(), "g", 1, MSG_NOSIGNAL);
  int code = 0;
  const ssize_t count = TEMP_FAILURE_RETRY(read(channel_.get(), &code, sizeof code));
  channel_ = {};
  if (count == sizeof code) throw Error::from_errno("cannot run " + name_, code);
}

void Workload::send(int signal) const {
  if (!status_) kill(raw(pid_), signal);
}

void Workload::reap(int options) {
  int status = 0;
  rusage usage{};
  if (status_ || TEMP_FAILURE_RETRY(wait4(raw(pid_), &status, options, &usage)) == 0) return;
  status_ = {WIFEXITED(status) ? WEXITSTATUS(status) : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
             timeval_nanoseconds(usage.ru_utime), timeval_nanoseconds(usage.ru_stime)};
}

bool Workload::has_ended() {
  reap(WNOHANG);
  return status_.has_value();
}

void Workload::terminate() {
  if (!channel_) {
    send(SIGTERM);
    send(SIGCONT);
    for (int waited = 0; waited < 1000 && !has_ended(); ++waited) usleep(2000);
  }
  send(SIGKILL);
  reap(0);
}

}  // namespace perfly::capture
