#include "syscalls/tables/constant_set.h"

#include <algorithm>
#include <array>

namespace perfly::syscalls {

void ConstantSet::add(std::string_view name, uint64_t value) { constants_.push_back({value, name}); }

std::string_view ConstantSet::name_of(uint64_t value) const {
  const auto found = std::ranges::lower_bound(constants_, value, {}, &Constant::value);
  return found != constants_.end() && found->value == value ? found->name : std::string_view();
}

std::optional<uint64_t> ConstantSet::value_of(std::string_view name) const {
  const auto found = std::ranges::find(constants_, name, &Constant::name);
  return found != constants_.end() ? std::optional(found->value) : std::nullopt;
}

void ConstantSet::append_flags(TextBuffer& out, uint64_t value) const {
  // From the largest down, so that a name for several bits (O_SYNC) is preferred to those of its parts (O_DSYNC).
  std::array<std::string_view, 64> names;
  size_t count = 0;
  for (auto constant = constants_.rbegin(); constant != constants_.rend() && value != 0; ++constant) {
    if (constant->value == 0 || (value & constant->value) != constant->value) continue;
    names[count++] = constant->name;
    value &= ~constant->value;
  }
  while (count > 0) {
    out.append(names[--count]);
    if (count > 0 || value != 0) out.append('|');
  }
  if (value != 0) {
    out.append("0x");
    out.hex(value);
  }
}

}  // namespace perfly::syscalls
