// File descriptors that close themselves, and whole-file reads and writes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace perfly {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Refuses anything but a regular file before opening it: a path in a recording may name a FIFO or a device.
FileDescriptor open_regular_file(const std::string& path);
bool is_regular_file(const std::string& path);

// Reads to the end, so it suits /proc and /sys, whose files have no size.
std::string read_file(const std::string& path);
std::optional<std::string> try_read_file(const std::string& path);

// `name` is what an error calls the destination.
void write_all(int fd, std::string_view data, std::string_view name);

}  // namespace perfly
