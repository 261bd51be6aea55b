// An ELF file's symbol tables.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "symbols/elf_file.h"
#include "symbols/symbol_table.h"

namespace perfly::symbols {

struct ElfSymbol {
  uint32_t name = 0;
  uint8_t info = 0;
  uint8_t other = 0;
  uint16_t section = 0;
  uint64_t value = 0;
  uint64_t size = 0;
};

class ElfSymbols {
 public:
  ElfSymbols() = default;
  // The table of this type, SHT_SYMTAB or SHT_DYNSYM; empty if there is none. Throws a Format error if it is damaged.
  ElfSymbols(const ElfFile& file, uint32_t type);

  size_t size() const { return count_; }
  ElfSymbol operator[](size_t index) const;
  std::string_view name_of(const ElfSymbol& symbol) const;
  std::optional<uint64_t> value_of(std::string_view name) const;

  // Appends the functions, variables and labels that a profile can fall in; of one section only, if one is given.
  void append_to(std::vector<SymbolEntry>& entries, const ElfSection* only = nullptr) const;

 private:
  void find_in_dynamic_segment();

  const ElfFile* file_ = nullptr;
  Bytes table_;
  Bytes names_;
  size_t count_ = 0;
  bool dynamic_ = false;
};

}  // namespace perfly::symbols
