#include "base/diagnostics.h"

#include <fmt/core.h>

namespace perfly {

std::string Diagnostic::text() const {
  if (count > 1 && first_offset)
    return fmt::format("{} ({} times, first at offset {:#x})", message, count, *first_offset);
  if (count > 1) return fmt::format("{} ({} times)", message, count);
  if (first_offset) return fmt::format("{} (at offset {:#x})", message, *first_offset);
  return message;
}

void Diagnostics::add(Severity severity, const std::string& message, uint64_t times, std::optional<uint64_t> offset) {
  const std::lock_guard lock(mutex_);
  Diagnostic& entry = entries_[message];
  if (entry.message.empty()) entry = {severity, message};
  entry.count += times;
  if (offset && (!entry.first_offset || *offset < *entry.first_offset)) entry.first_offset = offset;
}

std::vector<Diagnostic> Diagnostics::take() {
  const std::lock_guard lock(mutex_);
  std::vector<Diagnostic> taken;
  taken.reserve(entries_.size());
  for (auto& [message, entry] : entries_) taken.push_back(std::move(entry));
  entries_.clear();
  return taken;
}

}  // namespace perfly
