// The kernel's integer types by name, for casts and for the elements of arrays whose format does not size them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace perfly::tracepoint {

struct IntegerType {
  uint8_t size = 4;
  bool is_signed = true;

  bool operator==(const IntegerType&) const = default;

  // What is left of `bits` in this type, widened to 64 bits again.
  constexpr uint64_t wrap(uint64_t bits) const {
    const unsigned unused = 64 - size * 8;
    return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(bits << unused) >> unused) : bits << unused >> unused;
  }
};

// Takes "unsigned long", "const u32" or "struct page *". Nothing for a type whose size cannot be known.
std::optional<IntegerType> integer_type_named(std::string_view name, uint8_t long_size);

}  // namespace perfly::tracepoint
