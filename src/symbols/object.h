// Something that code or data was mapped from: a binary, the kernel, a module, JIT code. perf calls it a dso.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/build_id.h"
#include "base/bytes.h"
#include "base/types.h"
#include "symbols/symbol.h"

namespace perfly::symbols {

class ElfFile;
class Image;
struct DataType;

enum class ObjectKind : uint8_t {
  File,
  Vdso,
  Kernel,
  Module,
  KernelSymbol,  // one KSYMBOL record: a BPF program or a trampoline
  PerfMap,       // /tmp/perf-PID.map
  JitDump,
  Runtime,  // code of one language that the recorder has named: "[python]"
  Plain,    // has no symbols: "[stack]", "//anon"
};

enum class LoadState : uint8_t {
  Loaded,
  Stripped,  // only exported symbols, or none
  Missing,
  Mismatch,  // what was found is of another build or boot, and is not used
  Corrupt,
  Unreadable,  // no permission, or not a regular file
};

// As LoadStatus::source.
inline constexpr std::string_view kFromRecording = "the recording";

struct LoadStatus {
  LoadState state = LoadState::Missing;
  std::string reason;  // a clause for the user; empty if Loaded
  std::string source;  // the file that the symbols came from
};

// One level of the source-level stack at an instruction.
struct SourceFrame {
  const Symbol* inlined = nullptr;  // null for the function that holds the instruction; one Symbol for each function
  std::string_view file;            // with its folder; empty if unknown
  uint32_t line = 0;                // where this level is: for all but the innermost, the place of the call
  uint32_t column = 0;
};

// Cheap to make. Whatever needs the contents loads them on first use, and never throws for a bad file. Safe on any
// thread. A FileOffset is `address - map start + map offset`, unless `uses_runtime_addresses`.
class Object {
 public:
  struct Identity {
    ObjectKind kind = ObjectKind::Plain;
    std::string path;
    std::string name;
    BuildId build_id;
    uint32_t index = 0;
    Address load_address{};
    BuildId content_id;
    bool in_guest = false;
  };
  using Loader = std::function<std::shared_ptr<const Image>()>;

  Object(Identity identity, Loader loader);
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object();

  ObjectKind kind() const { return identity_.kind; }
  // As perf script prints it: "/usr/lib/libc.so.6", "[kernel.kallsyms]", "/tmp/perf-7.map".
  const std::string& path() const { return identity_.path; }
  // As perf report prints it: "libc.so.6", "[ext4]", "[JIT] tid 7".
  const std::string& name() const { return identity_.name; }
  // As recorded; may be empty.
  const BuildId& build_id() const { return identity_.build_id; }
  // Its Fingerprint as an id, if one was recorded.
  const BuildId& content_id() const { return identity_.content_id; }
  // Dense, in the order in which the store made its objects.
  uint32_t index() const { return identity_.index; }

  // Where a module starts; 0 for other objects.
  Address load_address() const { return identity_.load_address; }

  bool in_kernel() const {
    return kind() == ObjectKind::Kernel || kind() == ObjectKind::Module || kind() == ObjectKind::KernelSymbol;
  }
  // Whether it is a virtual machine's, and not the recording machine's.
  bool in_guest() const { return identity_.in_guest; }
  // Whether a running process made or named its code.
  bool is_jit() const {
    return kind() == ObjectKind::PerfMap || kind() == ObjectKind::JitDump || kind() == ObjectKind::Runtime;
  }
  // In lower case, as "python" or "go"; empty if it is not known. It may load the object.
  std::string_view language() const;
  // Whether this object's FileOffsets are runtime addresses.
  bool uses_runtime_addresses() const { return in_kernel() || kind() == ObjectKind::PerfMap; }

  // Loads the symbols now, so that the first `find` on another thread need not.
  void preload() const { image(); }
  const LoadStatus& status() const;

  // The function or variable there, or null.
  const Symbol* find(FileOffset offset) const;
  // The same, and it reaches .bss, which has no place in the file.
  const Symbol* find(ElfAddress address) const;
  // As `find`, but a function without a name is a Nameless symbol if its bounds are known. Rows and boxes use this.
  const Symbol* find_function(FileOffset offset) const;
  // The same, where `find` is known to give nothing.
  const Symbol* find_nameless(FileOffset offset) const;
  void for_each_symbol(const std::function<void(const Symbol&)>& visit) const;

  // Nothing if the object's layout is not known.
  std::optional<ElfAddress> to_address(FileOffset offset) const;
  std::optional<FileOffset> to_offset(ElfAddress address) const;

  // The binary itself; null if no matching one was found.
  const ElfFile* elf() const;
  // The file with its DWARF (.debug_info or .debug_frame), which may be the binary; null if there is none.
  const ElfFile* debug_elf() const;
  // Up to `size` bytes of machine code, from the binary, the jitdump file or /proc/kcore.
  Bytes code(FileOffset offset, uint64_t size) const;

  // False if `source_frames` is empty everywhere.
  bool has_source_frames() const;
  // The inlined functions at an instruction, innermost first, then the function that holds them. Empty without debug
  // information. For a return address, pass the byte before it. Takes a microsecond or so: keep the result.
  std::vector<SourceFrame> source_frames(FileOffset offset) const;

  // The type of one of its variables; null without debug information. The first call searches all of that.
  const DataType* variable_type(const Symbol& variable) const;

  // For a JitDump: where in the file the code lies that was at `address` at `time`.
  std::optional<FileOffset> jit_offset(Address address, uint64_t time) const;

  // Loads it. For the unwinder, which needs more than names.
  const Image& image() const;

 private:
  struct NamelessFunctions;

  Identity identity_;
  Loader loader_;
  mutable std::once_flag loaded_;
  mutable std::shared_ptr<const Image> image_;
  mutable std::unique_ptr<NamelessFunctions> nameless_;  // made with the image, for a binary
};

}  // namespace perfly::symbols
