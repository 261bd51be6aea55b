// How an object's FileOffsets relate to the addresses in its symbol table.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/types.h"

namespace perfly::symbols {

class ElfFile;

class Layout {
 public:
  // Unknown: nothing converts.
  Layout() = default;
  // Every offset is its address plus `shift`.
  static Layout shifted(uint64_t shift);
  static Layout of_binary(const ElfFile& binary);
  // For when only the debug file is left, whose segments have lost their offsets.
  static Layout from_debug_file(const ElfFile& debug);

  std::optional<ElfAddress> to_address(FileOffset offset) const;
  std::optional<FileOffset> to_offset(ElfAddress address) const;

 private:
  struct Piece {
    uint64_t offset;
    uint64_t address;
    uint64_t file_size;
    uint64_t memory_size;
  };
  std::vector<Piece> pieces_;
};

}  // namespace perfly::symbols
