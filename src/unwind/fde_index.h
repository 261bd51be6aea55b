// Finds the FDE for an address: through the linker's sorted table in .eh_frame_hdr, or else through one made here.
#pragma once

#include <optional>
#include <vector>

#include "unwind/frame_section.h"

namespace perfly::unwind {

class FdeIndex {
 public:
  FdeIndex() = default;
  // Never throws for bad contents: it keeps the entries that can be read.
  FdeIndex(FrameSection section, LoadedBytes header);

  // Where .eh_frame is, for a binary without section headers.
  static std::optional<uint64_t> eh_frame_address(LoadedBytes header);

  const FrameSection& section() const { return section_; }
  bool is_damaged() const { return is_damaged_; }

  // The last FDE that starts at or before the address, whether or not it covers it.
  std::optional<Fde> at_or_before(uint64_t address) const;

 private:
  struct Function {
    uint64_t start;
    size_t offset;
  };

  bool adopt_linker_table(LoadedBytes header);
  void scan_section();

  FrameSection section_;
  // Pairs of 32-bit distances from the header: a function's start, and its FDE.
  Bytes linker_table_;
  uint64_t header_address_ = 0;
  std::vector<Function> functions_;
  bool is_damaged_ = false;
};

}  // namespace perfly::unwind
