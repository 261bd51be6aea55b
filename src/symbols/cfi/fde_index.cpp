#include "symbols/cfi/fde_index.h"

#include <dwarf.h>
#include <elf.h>

#include <algorithm>

#include "base/error.h"
#include "base/sorted_search.h"
#include "symbols/elf_file.h"

namespace perfly::symbols {
namespace {

constexpr size_t kLinkerTableRowSize = 8;

struct EhFrameHeader {
  uint64_t eh_frame_address;
  Bytes table;  // empty if there is none, or it is not in the one form that linkers write
};

std::optional<EhFrameHeader> read_eh_frame_header(LoadedBytes header, WordFormat word) {
  if (header.bytes.empty()) return std::nullopt;
  try {
    Cursor cursor(header.bytes, word.order);
    if (cursor.u8() != 1) return std::nullopt;
    const uint8_t pointer_encoding = cursor.u8();
    const uint8_t count_encoding = cursor.u8();
    const uint8_t table_encoding = cursor.u8();
    EhFrameHeader result{read_encoded_address(cursor, pointer_encoding, header.address, word.size)};
    if (count_encoding != DW_EH_PE_omit && table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
      const uint64_t count = read_encoded_address(cursor, count_encoding, header.address, word.size);
      result.table = cursor.take(cursor.checked_count(count, kLinkerTableRowSize) * kLinkerTableRowSize);
    }
    return result;
  } catch (const Error&) {
    return std::nullopt;  // the header only saves time
  }
}

}  // namespace

FdeIndex::FdeIndex(FrameSection section, LoadedBytes header) : section_(section) {
  if (!adopt_linker_table(header)) scan_section();
}

FdeIndex FdeIndex::of_eh_frame(const ElfFile& binary) {
  const WordFormat word{binary.order(), static_cast<uint8_t>(binary.is_64_bit() ? 8 : 4)};
  LoadedBytes header;
  for (const ElfSegment& segment : binary.segments()) {
    if (segment.type != PT_GNU_EH_FRAME) continue;
    header = {segment.address, binary.bytes_at(FileOffset{segment.offset}, segment.file_size)};
  }
  LoadedBytes entries;
  if (const ElfSection* section = binary.section(".eh_frame")) {
    entries = {section->address, binary.bytes_at(FileOffset{section->offset}, section->size)};
  } else if (const auto parsed = read_eh_frame_header(header, word)) {
    entries = {parsed->eh_frame_address, binary.bytes_at(ElfAddress{parsed->eh_frame_address})};
  }
  return {{FrameSection::Format::EhFrame, entries, word}, header};
}

bool FdeIndex::adopt_linker_table(LoadedBytes header) {
  if (const auto parsed = read_eh_frame_header(header, section_.word())) linker_table_ = parsed->table;
  header_address_ = header.address;
  return !linker_table_.empty();
}

void FdeIndex::scan_section() {
  const auto guarded = [&](const auto& work) {
    try {
      work();
    } catch (const Error&) {
      is_damaged_ = true;
    }
  };
  guarded([&] {
    for (size_t offset = 0; section_.has_entry_at(offset); offset = section_.end_of_entry(offset)) {
      guarded([&] {
        // Linkers leave the entries of discarded functions at address 0.
        const auto fde = section_.fde_at(offset);
        if (fde && fde->start != 0 && fde->size != 0) functions_.push_back({fde->start, offset});
      });
    }
  });
  std::ranges::stable_sort(functions_, {}, &Function::start);
}

size_t FdeIndex::size() const {
  return linker_table_.empty() ? functions_.size() : linker_table_.size() / kLinkerTableRowSize;
}

FdeIndex::Function FdeIndex::function(size_t index) const {
  if (linker_table_.empty()) return functions_[index];
  const auto field = [&](size_t column) -> uint64_t {
    return header_address_ +
           load<int32_t>(&linker_table_[index * kLinkerTableRowSize + column * 4], section_.word().order);
  };
  return {field(0), field(1) - section_.contents().address};
}

[[gnu::flatten]] size_t FdeIndex::count_up_to(uint64_t address) const {
  return count_leading(size(), [&](size_t index) { return function(index).start <= address; });
}

std::optional<Fde> FdeIndex::at_or_before(uint64_t address) const {
  const size_t count = count_up_to(address);
  return count == 0 ? std::nullopt : section_.fde_at(function(count - 1).offset);
}

std::optional<uint64_t> FdeIndex::first_start_after(uint64_t address) const {
  const size_t count = count_up_to(address);
  return count == size() ? std::nullopt : std::optional(function(count).start);
}

}  // namespace perfly::symbols
