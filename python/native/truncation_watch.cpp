#include "native/truncation_watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <optional>
#include <thread>

#include "base/error.h"
#include "base/file.h"

namespace perfly::python {
namespace {

std::atomic<TruncationWatch::Slot*> watch_slots = nullptr;
std::atomic<int> running_bus_handlers = 0;
struct sigaction earlier_bus_action;

struct MapsLine {
  uint64_t start = 0, end = 0, inode = 0;
};

// Parses "START-END PERMISSIONS OFFSET DEVICE INODE PATH" with nothing that a signal handler may not call.
std::optional<MapsLine> mapping_at(uint64_t address) {
  const FileDescriptor maps(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  MapsLine line;
  int column = 0;
  char buffer[512];
  for (ssize_t count = 0; (count = read(maps.get(), buffer, sizeof buffer)) > 0;) {
    for (const char character : std::string_view(buffer, count)) {
      const int digit = character <= '9' ? character - '0' : character - 'a' + 10;
      if (character == '\n') {
        if (line.start <= address && address < line.end) return line;
        line = {}, column = 0;
      } else if (character == ' ' || (character == '-' && column == 0)) {
        ++column;
      } else if (column <= 1) {
        uint64_t& bound = column == 0 ? line.start : line.end;
        bound = bound * 16 + digit;
      } else if (column == 5) {
        line.inode = line.inode * 10 + digit;
      }
    }
  }
  return std::nullopt;
}

bool mend_mapping(uint64_t address) {
  const std::optional<MapsLine> mapping = mapping_at(address);
  if (!mapping) return false;
  bool is_watched = false, any_was_cut = false;
  for (TruncationWatch::Slot* slot = watch_slots; slot != nullptr; slot = slot->next) {
    const std::vector<uint64_t>* inodes = slot->inodes;
    if (inodes == nullptr) continue;
    if (std::ranges::count(*inodes, mapping->inode) != 0) slot->was_cut = is_watched = true;
    any_was_cut |= slot->was_cut;
  }
  // Another thread met the same hole and has filled it.
  if (mapping->inode == 0) return any_was_cut;
  const uint64_t page = address - address % getpagesize();
  return is_watched && mmap(reinterpret_cast<void*>(page), mapping->end - page, PROT_READ,
                            MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

void on_bus_error(int signal, siginfo_t* info, void* /*context*/) {
  const int code = errno;
  ++running_bus_handlers;
  const bool mended = info->si_code == BUS_ADRERR && mend_mapping(reinterpret_cast<uint64_t>(info->si_addr));
  --running_bus_handlers;
  if (!mended) {
    sigaction(signal, &earlier_bus_action, nullptr);
    raise(signal);
  }
  errno = code;
}

void install_bus_handler() {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlier_bus_action);
}

std::vector<uint64_t> inodes_of(const std::string& path) {
  std::vector<uint64_t> inodes;
  struct stat status{};
  if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0) return inodes;
  if (S_ISREG(status.st_mode)) inodes.push_back(status.st_ino);
  if (DIR* directory = S_ISDIR(status.st_mode) ? opendir(path.c_str()) : nullptr) {
    while (const dirent* entry = readdir(directory)) inodes.push_back(entry->d_ino);
    closedir(directory);
  }
  return inodes;
}

TruncationWatch::Slot* take_watch_slot() {
  for (TruncationWatch::Slot* slot = watch_slots; slot != nullptr; slot = slot->next) {
    if (!slot->in_use.exchange(true)) return slot;
  }
  auto* slot = new TruncationWatch::Slot{.next = watch_slots};
  while (!watch_slots.compare_exchange_weak(slot->next, slot)) {
  }
  return slot;
}

}  // namespace

TruncationWatch::TruncationWatch(std::string path)
    : path_(std::move(path)), inodes_(inodes_of(path_)), slot_(take_watch_slot()) {
  static std::once_flag installed;
  if (!inodes_.empty()) std::call_once(installed, install_bus_handler);
  slot_->was_cut = false;
  slot_->inodes = &inodes_;
}

TruncationWatch::~TruncationWatch() {
  slot_->inodes = nullptr;
  while (running_bus_handlers != 0) std::this_thread::yield();
  slot_->in_use = false;
}

void TruncationWatch::refuse() const {
  throw Error::in_file(ErrorKind::Format, path_, "the file was cut short while it was being read");
}

}  // namespace perfly::python
