// A Cell as rows hold it: in one piece of memory with its text, and half the size. Broken stacks bring a cell for each
// stray address, and sorting and printing visit them in no order.
#pragma once

#include <memory_resource>

#include "profile/keys/sort_key.h"

namespace perfly::profile {

class KeptCell {
 public:
  // What `keep` takes of its memory.
  static size_t size_for(const Cell& cell) { return (sizeof(KeptCell) + cell.text.size() + 7) / 8 * 8; }
  static const KeptCell* keep(const Cell& cell, std::pmr::memory_resource& memory) {
    return new (memory.allocate(size_for(cell), alignof(KeptCell))) KeptCell(cell);
  }
  KeptCell(const KeptCell&) = delete;
  KeptCell& operator=(const KeptCell&) = delete;

  std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), text_size_}; }
  std::optional<int64_t> number() const { return has_number_ ? std::optional(number_) : std::nullopt; }
  std::string_view name() const { return {name_, name_size_}; }
  char level() const { return level_; }
  bool is_unknown() const { return is_unknown_; }
  const void* identity() const { return identity_; }
  uint64_t tie_break() const { return tie_break_; }
  size_t width() const { return text_size_ + (level_ != 0 ? 4 : 0); }

 private:
  explicit KeptCell(const Cell& cell)
      : identity_(cell.identity),
        number_(cell.number.value_or(0)),
        name_(cell.name.data()),
        tie_break_(cell.tie_break),
        text_size_(cell.text.size()),
        name_size_(std::min<size_t>(cell.name.size(), UINT16_MAX)),  // a name has come in one record
        level_(cell.level),
        is_unknown_(cell.unknown),
        has_number_(cell.number.has_value()) {
    cell.text.copy(reinterpret_cast<char*>(this + 1), text_size_);
  }

  const void* identity_;
  int64_t number_;
  const char* name_;
  uint64_t tie_break_;
  uint32_t text_size_;
  uint16_t name_size_;
  char level_;
  bool is_unknown_ : 1, has_number_ : 1;
};

}  // namespace perfly::profile
