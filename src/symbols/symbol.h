// A named range of an object: a function, a variable, a PLT stub, or a function that was inlined.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/types.h"

namespace perfly::symbols {

enum class SymbolKind : uint8_t {
  Function,
  Variable,
  PltStub,
  Inlined,
  Nameless,  // a function of a stripped binary, called "OBJECT+0xOFFSET"
};

// An object hands out one Symbol for each of its symbols, so pointers can be compared. Safe on any thread.
class Symbol {
 public:
  struct Extent {
    FileOffset start{};
    ElfAddress address{};
    uint64_t size = 0;
  };

  // `raw_name` must outlive the symbol.
  Symbol(std::string_view raw_name, Extent extent, SymbolKind kind, bool demangle)
      : raw_name_(raw_name), extent_(extent), kind_(kind), demangle_(demangle) {}
  Symbol(const Symbol&) = delete;
  Symbol& operator=(const Symbol&) = delete;
  ~Symbol();

  // In the terms of Object::find, so `offset - start()` is the offset within the symbol. Inlined has no extent,
  // and its start only tells it from others of its name.
  FileOffset start() const { return extent_.start; }
  FileOffset end() const { return FileOffset{raw(extent_.start) + extent_.size}; }
  uint64_t size() const { return extent_.size; }
  // The start, as the symbol table gives it.
  ElfAddress address() const { return extent_.address; }
  SymbolKind kind() const { return kind_; }

  // As perf 6.12 prints it: demangled, with C++'s parameters and without Rust's hash.
  std::string_view name() const;
  // The same with Rust's hash, which tells the instances of a generic function apart.
  std::string_view full_name() const;
  // As stored in the file; a PLT stub's lacks "@plt".
  std::string_view raw_name() const { return raw_name_; }

 private:
  using LazyName = std::atomic<const std::string*>;
  std::string_view spelled(LazyName& slot, bool with_hash) const;

  std::string_view raw_name_;
  Extent extent_;
  mutable LazyName name_{nullptr};
  mutable LazyName full_name_{nullptr};
  SymbolKind kind_;
  bool demangle_;
};

}  // namespace perfly::symbols
