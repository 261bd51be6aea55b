// Views of bytes, and unchecked loads in either byte order for callers that have checked the length.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace perfly {

using Bytes = std::span<const uint8_t>;

enum class ByteOrder : uint8_t { Little, Big };
inline constexpr ByteOrder kHostOrder = std::endian::native == std::endian::big ? ByteOrder::Big : ByteOrder::Little;

template <class T>
  requires std::is_integral_v<T>
constexpr T byte_swap(T value) {
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(value));
  return value;
}

template <class T>
inline T load(const uint8_t* at, ByteOrder order) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return order == kHostOrder ? value : byte_swap(value);
}

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
inline Bytes as_bytes(std::string_view text) { return {reinterpret_cast<const uint8_t*>(text.data()), text.size()}; }

// The text before the first NUL, or all of it.
inline std::string_view until_nul(Bytes bytes) {
  const std::string_view text = as_text(bytes);
  return text.substr(0, text.find('\0'));
}

// Whether [offset, offset + size) lies within `total` bytes, without overflowing.
constexpr bool fits(uint64_t offset, uint64_t size, uint64_t total) {
  return offset <= total && size <= total - offset;
}

}  // namespace perfly
