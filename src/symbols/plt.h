// Names for the stubs through which a binary calls other binaries. They have no symbols of their own.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "symbols/elf_file.h"
#include "symbols/symbol_table.h"

namespace perfly::symbols {

bool is_plt_section(const ElfSection& section);

// `symbols` names the resolvers of indirect functions. Names that are made up are kept in `names`.
std::vector<SymbolEntry> read_plt_stubs(const ElfFile& binary, const SymbolTable& symbols,
                                        std::deque<std::string>& names);

}  // namespace perfly::symbols
