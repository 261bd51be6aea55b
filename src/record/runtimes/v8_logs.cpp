#include "record/runtimes/v8_logs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/folder.h"
#include "base/text.h"
#include "capture/kernel/descriptors.h"

namespace perfly::record {

V8Logs::V8Logs(Pid pid, const std::string& own_pid)
    : pid_(pid), ending_(fmt::format("-{}-v8.log", own_pid)), first_folder_(current_folder()) {
  // A process that has ended already most likely ran where the command was started.
  if (!first_folder_) first_folder_ = FileDescriptor(open(".", O_PATH | O_CLOEXEC));
}

FileDescriptor V8Logs::current_folder() const {
  return FileDescriptor(open(fmt::format("/proc/{}/cwd", raw(pid_)).c_str(), O_PATH | O_CLOEXEC));
}

void V8Logs::remove() {
  remove_from(first_folder_);
  if (FileDescriptor now = current_folder()) last_folder_ = std::move(now);
  remove_from(last_folder_);
}

void V8Logs::remove_from(const FileDescriptor& folder) const {
  if (!folder) return;
  for (const std::string& name : list_folder(capture::path_of_descriptor(folder))) {
    if (name.starts_with("isolate-0x") && name.ends_with(ending_)) unlinkat(folder.get(), name.c_str(), 0);
  }
}

// With those of a script that one of them holds, as after `sh -c`.
static std::vector<std::string> words_within(std::span<const std::string> command) {
  std::string text = join(command, " ");
  std::ranges::replace_if(
      text, [](char each) { return std::string_view("\t\n;&|()'\"=").find(each) != std::string_view::npos; }, ' ');
  const std::vector<std::string_view> words = split(text, ' ');
  return {words.begin(), words.end()};
}

std::string obstacle_to_v8_files(std::span<const std::string> command) {
  constexpr std::array<std::string_view, 6> kChangersOfUser = {"su", "sudo", "doas", "runuser", "setpriv", "gosu"};
  constexpr std::array<std::string_view, 4> kSandboxes = {"chroot", "bwrap", "firejail", "nsjail"};
  constexpr std::array<std::string_view, 7> kChangersOfFolder = {"cd",          "pushd",    "-C",   "--chdir",
                                                                 "--directory", "--prefix", "--cwd"};
  const std::vector<std::string> words = words_within(command);
  std::vector<std::string> folders = {".", "/tmp"};
  bool changes_user = false;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string_view name = base_name(words[index]);
    if (std::ranges::count(kSandboxes, name) != 0)
      return fmt::format("Node.js would need to write files under {}", name);
    changes_user = changes_user || std::ranges::count(kChangersOfUser, name) != 0;
    if (index != 0 && std::ranges::count(kChangersOfFolder, words[index - 1]) != 0) folders.push_back(words[index]);
  }
  struct stat status{};
  for (const std::string& folder : folders) {
    const bool is_folder = stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
    if (!is_folder && folder != "." && folder != "/tmp") continue;  // the command may yet make it
    if (!is_folder || access(folder.c_str(), W_OK) != 0 || status.st_nlink == 0 ||
        (changes_user && (status.st_mode & S_IWOTH) == 0))
      return "Node.js would need to write to " + (folder == "." ? "the current folder" : printable(folder));
  }

  constexpr uint64_t kPidsToCome = 1000;
  for (const std::string& name : list_folder("/tmp")) {
    if (!name.starts_with("perf-") || !name.ends_with(".map")) continue;
    const auto pid = parse_unsigned(std::string_view(name).substr(5, name.size() - 9));
    const std::string path = "/tmp/" + name;
    if (pid && *pid - getpid() < kPidsToCome && lstat(path.c_str(), &status) == 0 && status.st_uid != geteuid())
      return fmt::format("another user's {} may be in Node.js's way", path);
  }
  return {};
}

}  // namespace perfly::record
