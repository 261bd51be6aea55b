// Numbers of up to eight digits, written without a loop. Each writer may store up to kShortNumberRoom bytes, and
// returns the end of those that count.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "base/bytes.h"

namespace perfly {

inline constexpr uint32_t kShortDecimalLimit = 100'000'000;
inline constexpr size_t kShortNumberRoom = 16;

namespace digits {

// Three digits in every four bytes.
inline constexpr std::array<char, 4004> kTriples = [] {
  std::array<char, 4004> table{};
  for (size_t value = 0; value < 1000; ++value) {
    table[4 * value] = static_cast<char>('0' + value / 100);
    table[4 * value + 1] = static_cast<char>('0' + value / 10 % 10);
    table[4 * value + 2] = static_cast<char>('0' + value % 10);
  }
  return table;
}();

// The first digits of a number, in at least `width` columns.
inline char* write_leading(char* to, size_t value, int width, char padding) {
  const int zeros = (value < 10 ? 1 : 0) + (value < 100 ? 1 : 0);
  if (width > 1) {
    std::memset(to, padding, 8);
    to += std::max(width - 3 + zeros, 0);
  }
  std::memcpy(to, &kTriples[4 * value + zeros], 4);
  return to + 3 - zeros;
}

}  // namespace digits

// Exactly three digits, of a value below 1000.
inline char* write_three_digits(char* to, size_t value) {
  std::memcpy(to, &digits::kTriples[4 * value], 4);
  return to + 3;
}

// For a value below kShortDecimalLimit and a width of at most 8.
[[gnu::always_inline]] inline char* write_short_decimal(char* to, uint32_t value, int width = 0, char padding = '0') {
  if (value < 1000) return digits::write_leading(to, value, width, padding);
  const uint32_t thousands = value / 1000;
  if (thousands < 1000) {
    to = digits::write_leading(to, thousands, width - 3, padding);
  } else {
    to = write_three_digits(digits::write_leading(to, thousands / 1000, width - 6, padding), thousands % 1000);
  }
  return write_three_digits(to, value % 1000);
}

// For a width of at most 8, and a space or '0' as padding. The digits are made side by side in the bytes of a word.
inline char* write_short_hex(char* to, uint32_t value, int width = 0, char padding = '0') {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  const int length = (35 - std::countl_zero(value | 1)) / 4;
  const int columns = std::max(length, width);
  uint64_t nibbles = (uint64_t{value} << 16 | value) & 0x0000ffff0000ffff;
  nibbles = (nibbles << 8 | nibbles) & 0x00ff00ff00ff00ff;
  nibbles = (nibbles << 4 | nibbles) & kEachByte * 15;
  uint64_t text = nibbles + kEachByte * '0' + ((nibbles + kEachByte * 6) >> 4 & kEachByte) * ('a' - '0' - 10);
  if (padding == ' ') text -= kEachByte * ('0' - ' ') << 8 << (8 * length - 8);
  text <<= 64 - 8 * columns;
  if (kHostOrder == ByteOrder::Little) text = byte_swap(text);
  std::memcpy(to, &text, 8);
  return to + columns;
}

}  // namespace perfly
