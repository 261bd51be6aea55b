// What an Object is once it has been loaded. This plain form is a table of symbols; binaries and jitdumps add to it.
#pragma once

#include <memory>
#include <vector>

#include "symbols/layout.h"
#include "symbols/object.h"
#include "symbols/symbol_table.h"

namespace perfly::symbols {

class Image {
 public:
  explicit Image(LoadStatus status) : status_(std::move(status)) {}
  // `names` keeps alive whatever the entries' names point into.
  Image(std::string source, std::vector<SymbolEntry> entries, Layout layout, SymbolTable::Rules rules, bool demangle,
        std::shared_ptr<const void> names)
      : status_{LoadState::Loaded, {}, std::move(source)},
        layout_(std::move(layout)),
        symbols_(std::move(entries), layout_, rules, demangle),
        names_(std::move(names)) {}
  virtual ~Image() = default;

  const LoadStatus& status() const { return status_; }
  const Layout& layout() const { return layout_; }

  virtual const Symbol* find(ElfAddress address) const { return symbols_.find(address); }
  virtual void for_each_symbol(const std::function<void(const Symbol&)>& visit) const { symbols_.for_each(visit); }
  virtual const ElfFile* elf() const { return nullptr; }
  virtual const ElfFile* debug_elf() const { return nullptr; }
  virtual Bytes code(ElfAddress /*address*/, uint64_t /*size*/) const { return {}; }
  virtual std::vector<SourceFrame> source_frames(ElfAddress /*address*/) const { return {}; }
  virtual std::optional<FileOffset> jit_offset(Address /*address*/, uint64_t /*time*/) const { return std::nullopt; }

 protected:
  LoadStatus status_;
  Layout layout_;
  SymbolTable symbols_;
  std::shared_ptr<const void> names_;
};

using ImagePtr = std::shared_ptr<const Image>;

}  // namespace perfly::symbols
