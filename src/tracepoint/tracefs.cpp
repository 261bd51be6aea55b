#include "tracepoint/tracefs.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

namespace perfly::tracepoint {

std::optional<std::string> find_tracefs() {
  std::vector<std::string> candidates = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
  const std::string mounts = try_read_file("/proc/mounts").value_or("");
  LineReader lines(mounts);
  for (std::string_view line; lines.next(line);) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() > 2 && words[2] == "tracefs") candidates.emplace_back(words[1]);
  }
  for (const std::string& folder : candidates) {
    if (access((folder + "/events").c_str(), X_OK) == 0) return folder;
  }
  return std::nullopt;
}

Format read_format(const std::string& tracefs, std::string_view system, std::string_view name) {
  return parse_format(system, read_file(fmt::format("{}/events/{}/{}/format", tracefs, system, name)), Machine{});
}

}  // namespace perfly::tracepoint
