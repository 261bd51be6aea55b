// Where results go: a descriptor, or a file that appears only once it is whole. A failed write throws.
#pragma once

#include <string>
#include <string_view>

#include "base/file.h"
#include "base/text_buffer.h"

namespace perfly {

class Output {
 public:
  // `name` is what an error calls it. The descriptor is not closed.
  Output(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

  int fd() const { return fd_; }
  void write(std::string_view text) const { write_all(fd_, text, name_); }
  void flush(TextBuffer& buffer) const {
    write(buffer.view());
    buffer.clear();
  }
  void flush_if_large(TextBuffer& buffer) const {
    if (buffer.size() >= kLargeBuffer) flush(buffer);
  }

 private:
  static constexpr size_t kLargeBuffer = 256 << 10;
  int fd_;
  std::string name_;
};

// Written beside its target and renamed by `commit`, so that a failure leaves an existing file as it was.
// A target that is a device or a pipe is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  Output output() const { return {file_.get(), path_}; }
  // For libraries that open the file themselves. Empty when the target is written directly.
  const std::string& temporary_path() const { return temporary_path_; }
  void commit();

 private:
  std::string path_;
  std::string temporary_path_;
  FileDescriptor file_;
};

}  // namespace perfly
