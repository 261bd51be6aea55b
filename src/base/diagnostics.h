// Faults that were stepped over and facts worth knowing, collected from any thread and told once at the end.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace perfly {

enum class Severity { Note, Warning };

struct Diagnostic {
  Severity severity;
  std::string message;
  uint64_t count = 0;  // 0 for what is not counted
  std::optional<uint64_t> first_offset;

  // "MESSAGE (3 times, first at offset 0x…)"
  std::string text() const;
};

class Diagnostics {
 public:
  // Equal messages are told once.
  void note(const std::string& message) { add(Severity::Note, message, 0, {}); }
  void warn(const std::string& message) { add(Severity::Warning, message, 0, {}); }
  // A warning that is told with how often it happened, and where in the recording it first did.
  void count(const std::string& message, std::optional<uint64_t> offset = {}, uint64_t times = 1) {
    add(Severity::Warning, message, times, offset);
  }

  // What has gathered since the last call, by message, so that the order is the same for any number of threads.
  std::vector<Diagnostic> take();

 private:
  void add(Severity severity, const std::string& message, uint64_t times, std::optional<uint64_t> offset);

  std::mutex mutex_;
  std::map<std::string, Diagnostic> entries_;
};

}  // namespace perfly
