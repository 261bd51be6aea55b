// ELF notes, as a file's note sections and /sys/kernel/notes hold them.
#pragma once

#include <elf.h>

#include "base/bytes.h"

namespace perfly::symbols {

// Empty if there is none.
inline Bytes find_build_id_note(Bytes notes, ByteOrder order) {
  const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
  for (uint64_t at = 0; fits(at, sizeof(Elf32_Nhdr), notes.size());) {
    const auto name_size = load<uint32_t>(&notes[at], order);
    const auto size = load<uint32_t>(&notes[at + 4], order);
    const auto type = load<uint32_t>(&notes[at + 8], order);
    const uint64_t name = at + sizeof(Elf32_Nhdr);
    const uint64_t content = name + padded(name_size);
    if (!fits(content, size, notes.size())) break;
    if (type == NT_GNU_BUILD_ID && until_nul(notes.subspan(name, name_size)) == "GNU") {
      return notes.subspan(content, size);
    }
    at = content + padded(size);
  }
  return {};
}

}  // namespace perfly::symbols
