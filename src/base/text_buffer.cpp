#include "base/text_buffer.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

#include "base/digits.h"

namespace perfly {
namespace {

constexpr std::array<uint64_t, 20> kPowersOfTen = [] {
  std::array<uint64_t, 20> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

size_t decimal_length(uint64_t value) {
  value |= 1;
  const size_t estimate = std::bit_width(value) * 1233 >> 12;  // 1233 / 4096 is log10(2)
  return estimate + (value >= kPowersOfTen[estimate] ? 1 : 0);
}

// A store of fixed size is far quicker than a call to memset, so up to this many bytes are written past the end.
constexpr size_t kSlack = 32;

// Writes the columns beyond the eight that a short number can fill itself.
char* write_padding(char* at, size_t width, char padding) {
  if (width <= 8) return at;
  std::memset(at, padding, kSlack);
  if (width > kSlack) std::memset(at, padding, width);
  return at + width - 8;
}

}  // namespace

TextBuffer& TextBuffer::operator=(TextBuffer&& other) noexcept {
  std::swap(begin_, other.begin_);
  std::swap(end_, other.end_);
  std::swap(limit_, other.limit_);
  return *this;
}

TextBuffer::~TextBuffer() { std::free(begin_); }

void TextBuffer::grow(size_t count) {
  const size_t used = size();
  const size_t capacity = std::max<size_t>(used + count + 64, 2 * (limit_ - begin_));
  auto* grown = static_cast<char*>(std::realloc(begin_, capacity));
  if (grown == nullptr) throw std::bad_alloc();
  begin_ = grown;
  end_ = grown + used;
  limit_ = grown + capacity;
}

void TextBuffer::decimal(uint64_t value, size_t width, char padding) {
  if (value >= kShortDecimalLimit) {
    decimal(value / kShortDecimalLimit, width - std::min<size_t>(width, 8), padding);
    end_ = write_short_decimal(reserve(kShortNumberRoom), value % kShortDecimalLimit, 8);
    return;
  }
  char* at = write_padding(reserve(width + kSlack), width, padding);
  end_ = write_short_decimal(at, value, std::min<size_t>(width, 8), padding);
}

void TextBuffer::signed_decimal(int64_t value, size_t width) {
  if (value >= 0) return decimal(value, width);
  const uint64_t magnitude = 0 - static_cast<uint64_t>(value);
  const size_t digits = decimal_length(magnitude);
  decimal(magnitude, std::max(width, digits + 1));
  *(end_ - digits - 1) = '-';
}

void TextBuffer::hex(uint64_t value, size_t width, char padding) {
  char* at = reserve(width + kSlack);
  const bool is_long = value > UINT32_MAX;
  if (is_long) width -= std::min<size_t>(width, 8);
  at = write_short_hex(write_padding(at, width, padding), is_long ? value >> 32 : value, std::min<size_t>(width, 8),
                       padding);
  end_ = is_long ? write_short_hex(at, value, 8) : at;
}

void TextBuffer::vprint(fmt::string_view format, fmt::format_args args) { append(fmt::vformat(format, args)); }

}  // namespace perfly
