// The names of an enumeration's values or of a word's bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/text_buffer.h"

namespace perfly::syscalls {

class ConstantSet {
 public:
  // In ascending order of value.
  void add(std::string_view name, uint64_t value);

  // Empty if it has none.
  std::string_view name_of(uint64_t value) const;
  std::optional<uint64_t> value_of(std::string_view name) const;
  // "A|B|0x400": bits without a name come last, in hexadecimal.
  void append_flags(TextBuffer& out, uint64_t value) const;

 private:
  struct Constant {
    uint64_t value;
    std::string_view name;
  };

  std::vector<Constant> constants_;
};

}  // namespace perfly::syscalls
