#include "base/text_buffer.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

namespace perfly {
namespace {

constexpr std::array<char, 200> kDigitPairs = [] {
  std::array<char, 200> pairs{};
  for (size_t i = 0; i < 100; ++i) {
    pairs[2 * i] = static_cast<char>('0' + i / 10);
    pairs[2 * i + 1] = static_cast<char>('0' + i % 10);
  }
  return pairs;
}();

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

void write_padding(char* at, size_t count, char padding) {
  std::memset(at, padding, kSlack);
  if (count > kSlack) std::memset(at, padding, count);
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
  const size_t length = std::max(width, decimal_length(value));
  write_padding(reserve(length + kSlack), length, padding);
  end_ += length;
  char* at = end_;
  for (; value >= 100; value /= 100) std::memcpy(at -= 2, &kDigitPairs[2 * (value % 100)], 2);
  if (value >= 10) {
    std::memcpy(at - 2, &kDigitPairs[2 * value], 2);
  } else {
    at[-1] = static_cast<char>('0' + value);
  }
}

void TextBuffer::signed_decimal(int64_t value, size_t width) {
  if (value >= 0) return decimal(value, width);
  const uint64_t magnitude = 0 - static_cast<uint64_t>(value);
  const size_t digits = decimal_length(magnitude);
  decimal(magnitude, std::max(width, digits + 1));
  *(end_ - digits - 1) = '-';
}

void TextBuffer::hex(uint64_t value, size_t width, char padding) {
  const size_t length = std::max<size_t>(width, (std::bit_width(value | 1) + 3) / 4);
  write_padding(reserve(length + kSlack), length, padding);
  end_ += length;
  char* at = end_;
  do {
    *--at = "0123456789abcdef"[value & 15];
    value >>= 4;
  } while (value != 0);
}

void TextBuffer::vprint(fmt::string_view format, fmt::format_args args) { append(fmt::vformat(format, args)); }

}  // namespace perfly
