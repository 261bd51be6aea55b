// The one exception that the library throws. Its message is a whole line for the user, naming the cause.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace perfly {

enum class ErrorKind {
  Usage,        // the caller asked for something that makes no sense
  NotFound,     // a file does not exist
  Permission,   // a file or the kernel refused
  Format,       // input is not what it should be
  Unsupported,  // valid, but not something that perfly does
  System,       // any other failed system call
  BrokenPipe,   // the reader of our output has gone
  Interrupted,  // the user cancelled
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  // "PATH: CAUSE", or "PATH: CAUSE (at offset 0x…)".
  static Error in_file(ErrorKind kind, std::string_view path, std::string_view cause,
                       std::optional<uint64_t> offset = {});
  // "SUBJECT: strerror(code)", of the kind that the code implies. The subject is usually a path.
  static Error from_errno(std::string_view subject, int code);

  ErrorKind kind() const { return kind_; }
  const std::string& path() const { return path_; }
  std::optional<uint64_t> offset() const { return offset_; }

 private:
  ErrorKind kind_;
  std::string path_;
  std::optional<uint64_t> offset_;
};

}  // namespace perfly
