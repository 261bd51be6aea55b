#include "symbols/layout.h"

#include <elf.h>

#include <bit>

#include "symbols/elf_file.h"

namespace perfly::symbols {

Layout Layout::shifted(uint64_t shift) {
  Layout layout;
  layout.pieces_.push_back({shift, 0, UINT64_MAX, UINT64_MAX});
  return layout;
}

Layout Layout::of_binary(const ElfFile& binary) {
  Layout layout;
  for (const ElfSegment& segment : binary.segments()) {
    if (segment.type != PT_LOAD) continue;
    layout.pieces_.push_back({segment.offset, segment.address, segment.file_size, segment.memory_size});
  }
  return layout;
}

// Linkers put each segment at the first offset after the one before that is congruent with its address.
Layout Layout::from_debug_file(const ElfFile& debug) {
  Layout layout;
  uint64_t next = 0;
  for (const ElfSegment& segment : debug.segments()) {
    if (segment.type != PT_LOAD) continue;
    const uint64_t mask = std::has_single_bit(segment.alignment) ? segment.alignment - 1 : 0;
    const uint64_t offset = next + ((segment.address - next) & mask);
    layout.pieces_.push_back({offset, segment.address, segment.memory_size, segment.memory_size});
    next = offset + segment.memory_size;
  }
  return layout;
}

std::optional<ElfAddress> Layout::to_address(FileOffset offset) const {
  for (const Piece& piece : pieces_) {
    if (raw(offset) - piece.offset < piece.file_size) return ElfAddress{raw(offset) - piece.offset + piece.address};
  }
  // The start of .bss shares a page with the end of the data, and so is mapped from the file.
  for (auto piece = pieces_.rbegin(); piece != pieces_.rend(); ++piece) {
    const uint64_t into = raw(offset) - piece->offset;
    if (into < piece->memory_size) return ElfAddress{piece->address + into};
  }
  return std::nullopt;
}

std::optional<FileOffset> Layout::to_offset(ElfAddress address) const {
  // A label such as _end stands just past its segment, but another segment may start there.
  for (const uint64_t past_end : {0, 1}) {
    for (const Piece& piece : pieces_) {
      const uint64_t into = raw(address) - piece.address;
      if (into - past_end < piece.memory_size) return FileOffset{piece.offset + into};
    }
  }
  return std::nullopt;
}

}  // namespace perfly::symbols
