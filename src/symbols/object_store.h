// Owns the objects of one recording. Asking for one touches no file, and asking again gives the same one.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/build_id.h"
#include "base/diagnostics.h"
#include "base/types.h"
#include "symbols/object.h"
#include "symbols/symbol_options.h"

namespace perfly::symbols {

// The kernel's MMAP record: "[kernel.kallsyms]_text" with the symbol's runtime address in pgoff.
struct KernelMapping {
  BuildId build_id;
  std::string reference_symbol;  // empty if the recording has no kernel map
  Address reference_address{};   // 0 if unknown
  uint64_t size = 0;             // of the map, or 0; it shows up a kallsyms file of another build
};

// The symbols that simpleperf and hiperf store in a recording for one file.
struct EmbeddedTable {
  struct Entry {
    uint64_t address = 0;
    uint64_t size = 0;
    std::string name;
  };
  std::string path;
  uint64_t min_address = 0;  // of the executable segment; both are 0 where addresses are offsets
  uint64_t min_address_offset = 0;
  std::vector<Entry> symbols;
};

// Safe on any thread. Objects live as long as the store.
class ObjectStore {
 public:
  // Throws an Error if a file or folder named in the options cannot be read.
  ObjectStore(SymbolOptions options, Diagnostics& diagnostics);
  ~ObjectStore();

  const SymbolOptions& options() const;

  // With an empty build id, whatever is at the path is believed. Paths with one build id share one load.
  const Object& file(std::string_view path, const BuildId& build_id);
  // Its maps' offsets count as 0.
  const Object& vdso(const BuildId& build_id);
  const Object& kernel(const KernelMapping& mapping);
  // `path` is the MMAP record's: "/lib/modules/…/a-b.ko.xz" or "[a_b]". Both are named "[a_b]".
  const Object& module(std::string_view path, const BuildId& build_id, Address start, uint64_t size);
  const Object& kernel_symbol(std::string_view name, Address start, uint64_t size);
  const Object& perf_map(Pid pid);
  // See `is_jit_dump_path` and Object::jit_offset.
  const Object& jit_dump(std::string_view path);
  const Object& plain(std::string_view path);

  // Symbols from the recording itself, for objects that are not loaded yet and whose own files are not found.
  void add_embedded_table(EmbeddedTable table);
  void add_embedded_kallsyms(std::string text);

  // Every object so far, by index.
  std::vector<const Object*> objects() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A JIT compiler announces its dump by mapping a file named "jit-PID.dump".
bool is_jit_dump_path(std::string_view path);

}  // namespace perfly::symbols
