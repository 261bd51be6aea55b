#include "base/cursor.h"

#include <fmt/core.h>

#include "base/error.h"

namespace perfly {

uint64_t Cursor::uleb128() {
  uint64_t value = 0;
  for (uint64_t shift = 0;; shift += 7) {
    const uint8_t byte = u8();
    if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
    if ((byte & 0x80) == 0) return value;
  }
}

int64_t Cursor::sleb128() {
  const size_t start = position_;
  uint64_t value = uleb128();
  const size_t bits = (position_ - start) * 7;
  if (bits < 64 && (value >> (bits - 1) & 1) != 0) value |= ~uint64_t{0} << bits;
  return static_cast<int64_t>(value);
}

void Cursor::seek(uint64_t position) {
  if (position > bytes_.size()) fail(position - position_);
  position_ = position;
}

std::string_view Cursor::c_string() {
  const std::string_view text = until_nul(bytes_.subspan(position_));
  skip(text.size() + 1);
  return text;
}

size_t Cursor::checked_count(uint64_t count, size_t element_size) const {
  if (count > remaining() / element_size) {
    throw Error(ErrorKind::Format, fmt::format("a count of {} does not fit in the {} bytes left", count, remaining()));
  }
  return count;
}

void Cursor::fail(uint64_t wanted) const {
  throw Error(ErrorKind::Format, fmt::format("{} bytes are needed where {} are left", wanted, remaining()));
}

}  // namespace perfly
