#include "symbols/elf_symbols.h"

#include <elf.h>

#include <algorithm>

#include "base/cursor.h"
#include "base/error.h"

namespace perfly::symbols {
namespace {

size_t elf_symbol_size(const ElfFile& file) { return file.is_64_bit() ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym); }

// The table ends with the chain of the highest bucket.
size_t count_by_gnu_hash(const ElfFile& file, Bytes table) {
  Cursor in(table, file.order());
  const uint32_t buckets = in.u32();
  const uint32_t first_hashed = in.u32();
  const uint64_t filter_words = in.u32();
  in.skip(4 + filter_words * (file.is_64_bit() ? 8 : 4));
  size_t last = 0;
  for (uint32_t i = 0; i < buckets; ++i) last = std::max<size_t>(last, in.u32());
  if (last < first_hashed) return first_hashed;
  in.skip((last - first_hashed) * 4);
  while ((in.u32() & 1) == 0) ++last;
  return last + 1;
}

struct SectionTraits {
  bool loaded = false;
  bool has_labels = false;
  bool executable = false;
};

std::vector<SectionTraits> traits_of_sections(const ElfFile& file, const ElfSection* only) {
  std::vector<SectionTraits> traits;
  for (const ElfSection& section : file.sections()) {
    const auto named = [&](const char* part) { return section.name.find(part) != std::string_view::npos; };
    traits.push_back({.loaded = (section.flags & SHF_ALLOC) != 0 && (only == nullptr || only == &section),
                      .has_labels = named("text") || named("data"),
                      .executable = (section.flags & SHF_EXECINSTR) != 0});
  }
  return traits;
}

// "$a", "$d.1" and the like mark where code turns to data.
bool is_mapping_symbol(const char* name, uint16_t machine) {
  if (name[0] != '$' || name[1] == '\0') return false;
  if (machine == EM_RISCV) return name[1] == 'x' || name[1] == 'd';
  return std::string_view("adtx").find(name[1]) != std::string_view::npos && (name[2] == '\0' || name[2] == '.');
}

}  // namespace

ElfSymbols::ElfSymbols(const ElfFile& file, uint32_t type) : file_(&file), dynamic_(type == SHT_DYNSYM) {
  const std::span<const ElfSection> sections = file.sections();
  const auto section = std::ranges::find(sections, type, &ElfSection::type);
  if (section != sections.end()) {
    if (section->link >= sections.size()) throw Error::in_file(ErrorKind::Format, file.path(), "symbols without names");
    table_ = file.contents(*section);
    names_ = file.contents(sections[section->link]);
  } else if (dynamic_ && sections.empty()) {
    try {
      find_in_dynamic_segment();
    } catch (const Error&) {
      throw Error::in_file(ErrorKind::Format, file.path(), "the dynamic segment is cut short or damaged");
    }
  }
  // Names are measured later, so the last must end within the table.
  names_ = names_.first(as_text(names_).rfind('\0') + 1);
  count_ = table_.size() / elf_symbol_size(file);
}

void ElfSymbols::find_in_dynamic_segment() {
  const auto dynamic = std::ranges::find(file_->segments(), uint32_t{PT_DYNAMIC}, &ElfSegment::type);
  if (dynamic == file_->segments().end()) return;
  Cursor in(file_->bytes_at(FileOffset{dynamic->offset}, dynamic->file_size), file_->order());
  const auto word = [&] { return file_->is_64_bit() ? in.u64() : in.u32(); };
  size_t count = 0;
  while (const uint64_t tag = in.at_end() ? DT_NULL : word()) {
    const Bytes target = file_->bytes_at(ElfAddress{word()});
    if (tag == DT_SYMTAB) table_ = target;
    if (tag == DT_STRTAB) names_ = target;
    if (tag == DT_GNU_HASH) count = count_by_gnu_hash(*file_, target);
    if (tag == DT_HASH && count == 0 && target.size() >= 8) count = load<uint32_t>(&target[4], file_->order());
  }
  table_ = table_.first(std::min(table_.size(), count * elf_symbol_size(*file_)));
}

ElfSymbol ElfSymbols::operator[](size_t index) const {
  if (index >= count_) return {};
  const ByteOrder order = file_->order();
  const uint8_t* at = table_.data() + index * elf_symbol_size(*file_);
  const auto name = load<uint32_t>(at, order);
  if (file_->is_64_bit()) {
    return {name,
            at[4],
            at[5],
            load<uint16_t>(at + 6, order),
            load<uint64_t>(at + 8, order),
            load<uint64_t>(at + 16, order)};
  }
  return {name,
          at[12],
          at[13],
          load<uint16_t>(at + 14, order),
          load<uint32_t>(at + 4, order),
          load<uint32_t>(at + 8, order)};
}

std::string_view ElfSymbols::name_of(const ElfSymbol& symbol) const {
  return symbol.name < names_.size() ? until_nul(names_.subspan(symbol.name)) : std::string_view();
}

std::optional<uint64_t> ElfSymbols::value_of(std::string_view name) const {
  for (size_t i = 0; i < count_; ++i) {
    const ElfSymbol symbol = (*this)[i];
    if (symbol.section != SHN_UNDEF && name_of(symbol) == name) return symbol.value;
  }
  return std::nullopt;
}

void ElfSymbols::append_to(std::vector<SymbolEntry>& entries, const ElfSection* only) const {
  if (count_ == 0) return;
  const std::vector<SectionTraits> traits = traits_of_sections(*file_, only);
  const uint16_t machine = file_->machine();
  const bool has_mapping_symbols = machine == EM_ARM || machine == EM_AARCH64 || machine == EM_RISCV;
  // The first ABI of 64-bit PowerPC names a function's descriptor, whose first word is the code's address.
  const ElfSection* descriptors = machine == EM_PPC64 ? file_->section(".opd") : nullptr;

  for (size_t i = 1; i < count_; ++i) {
    const ElfSymbol symbol = (*this)[i];
    if (symbol.name == 0 || symbol.name >= names_.size() || symbol.section == SHN_UNDEF) continue;
    if (symbol.section >= SHN_LORESERVE && symbol.section != SHN_XINDEX) continue;
    const SectionTraits section =
        symbol.section < traits.size() ? traits[symbol.section] : SectionTraits{only == nullptr};
    const unsigned type = ELF64_ST_TYPE(symbol.info);
    const unsigned visibility = ELF64_ST_VISIBILITY(symbol.other);
    const bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
    const bool label =
        type == STT_NOTYPE && section.has_labels && visibility != STV_HIDDEN && visibility != STV_INTERNAL;
    if (!section.loaded || !(function || label || type == STT_OBJECT)) continue;
    const char* name = as_text(names_).data() + symbol.name;
    if (has_mapping_symbols && label && is_mapping_symbol(name, machine)) continue;

    uint64_t address = machine == EM_ARM && function ? symbol.value & ~uint64_t{1} : symbol.value;
    if (descriptors != nullptr && function && address - descriptors->address < descriptors->size) {
      const Bytes descriptor = file_->bytes_at(ElfAddress{address}, 8);
      if (descriptor.size() == 8) address = load<uint64_t>(descriptor.data(), file_->order());
    }
    const bool code = function || (label && section.executable);
    SymbolEntry entry = SymbolEntry::make(address, symbol.size, {}, code ? SymbolKind::Function : SymbolKind::Variable);
    const unsigned binding = ELF64_ST_BIND(symbol.info);
    entry.text = name;
    entry.name_size = SymbolEntry::kEndsAtNul;
    entry.binding = binding == STB_WEAK ? Binding::Weak : binding == STB_GLOBAL ? Binding::Global : Binding::Local;
    entry.dynamic = dynamic_;
    entries.push_back(entry);
  }
}

}  // namespace perfly::symbols
