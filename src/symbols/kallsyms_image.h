// The kernel or a module, named from kallsyms. Its code comes from memory, if the recorded kernel is still running.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "symbols/image.h"
#include "symbols/kcore.h"
#include "symbols/lazy.h"
#include "symbols/text_file.h"

namespace perfly::symbols {

class KallsymsImage : public Image {
 public:
  // Gives how far from the table's addresses the code lies in this machine's memory, or nothing if it is not there.
  using LiveShift = std::function<std::optional<uint64_t>()>;

  KallsymsImage(const std::shared_ptr<const TextFile>& file, std::vector<SymbolEntry> entries, uint64_t relocation,
                bool demangle, LiveShift live_shift)
      : Image(file->path(), std::move(entries), Layout::shifted(relocation), SymbolTable::Rules::Linker, demangle,
              file),
        find_live_shift_(std::move(live_shift)) {}

  Bytes code(ElfAddress address, uint64_t size) const override {
    const std::optional<uint64_t>& shift = live_shift_.get(find_live_shift_);
    return shift ? kcore_.get([] { return std::make_unique<Kcore>(); })->read(raw(address) + *shift, size) : Bytes{};
  }

 private:
  LiveShift find_live_shift_;
  Lazy<std::optional<uint64_t>> live_shift_;
  Lazy<std::unique_ptr<Kcore>> kcore_;
};

}  // namespace perfly::symbols
