#include "unwind/fde_index.h"

#include <dwarf.h>

#include <algorithm>

#include "base/error.h"

namespace perfly::unwind {
namespace {

constexpr size_t kLinkerTableRowSize = 8;

struct EhFrameHeader {
  uint64_t eh_frame_address;
  Bytes table;  // empty if there is none, or it is not in the one form that linkers write
};

std::optional<EhFrameHeader> read_eh_frame_header(LoadedBytes header) {
  if (header.bytes.empty()) return std::nullopt;
  try {
    Cursor cursor(header.bytes, ByteOrder::Little);
    if (cursor.u8() != 1) return std::nullopt;
    const uint8_t pointer_encoding = cursor.u8();
    const uint8_t count_encoding = cursor.u8();
    const uint8_t table_encoding = cursor.u8();
    EhFrameHeader result{read_encoded_address(cursor, pointer_encoding, header.address)};
    if (count_encoding != DW_EH_PE_omit && table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
      const uint64_t count = read_encoded_address(cursor, count_encoding, header.address);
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

std::optional<uint64_t> FdeIndex::eh_frame_address(LoadedBytes header) {
  const auto parsed = read_eh_frame_header(header);
  return parsed ? std::optional(parsed->eh_frame_address) : std::nullopt;
}

bool FdeIndex::adopt_linker_table(LoadedBytes header) {
  if (const auto parsed = read_eh_frame_header(header)) linker_table_ = parsed->table;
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

std::optional<Fde> FdeIndex::at_or_before(uint64_t address) const {
  if (linker_table_.empty()) {
    const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::start);
    return after == functions_.begin() ? std::nullopt : section_.fde_at(std::prev(after)->offset);
  }
  const auto field = [&](size_t row, size_t column) -> uint64_t {
    return header_address_ + load<int32_t>(&linker_table_[row * kLinkerTableRowSize + column * 4], ByteOrder::Little);
  };
  size_t row = 0;
  for (size_t count = linker_table_.size() / kLinkerTableRowSize; count > 1; count -= count / 2) {
    if (field(row + count / 2, 0) <= address) row += count / 2;
  }
  if (field(row, 0) > address) return std::nullopt;
  return section_.fde_at(field(row, 1) - section_.contents().address);
}

}  // namespace perfly::unwind
