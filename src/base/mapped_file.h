// A regular file, mapped read-only for as long as this object lives.
#pragma once

#include <string>
#include <utility>

#include "base/bytes.h"

namespace perfly {

class MappedFile {
 public:
  MappedFile() = default;
  explicit MappedFile(const std::string& path);
  MappedFile(int fd, const std::string& name);
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MappedFile& operator=(MappedFile&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MappedFile();

  Bytes bytes() const { return bytes_; }

  // Takes a part of the file out of the resident size. It stays readable.
  void release(Bytes part) const;

 private:
  Bytes bytes_;
};

}  // namespace perfly
