#include "record/command_line_cache.h"

namespace perfly::record {

void CommandLineCache::add(Pid pid, uint64_t since, std::string name, std::string words) {
  constexpr size_t kMostBytes = 8 << 20, kBytesOfEntry = 160;
  words.shrink_to_fit();
  const std::lock_guard lock(mutex_);
  const auto [added, is_new] = programs_.try_emplace({pid, since}, Program{std::move(name), std::move(words)});
  if (!is_new) return;
  oldest_first_.push_back(added->first);
  bytes_ += kBytesOfEntry + added->second.words.size();
  for (; bytes_ > kMostBytes; oldest_first_.pop_front())
    bytes_ -= kBytesOfEntry + programs_.extract(oldest_first_.front()).mapped().words.size();
}

std::optional<std::string> CommandLineCache::find(Pid pid, uint64_t since, std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto next = programs_.upper_bound({pid, since != 0 ? since : UINT64_MAX});
  if (next == programs_.begin()) return std::nullopt;
  const auto& [exec, program] = *std::prev(next);
  const bool is_same = exec.first == pid && (since != 0 ? exec.second == since : program.name == name);
  return is_same ? std::optional(program.words) : std::nullopt;
}

}  // namespace perfly::record
