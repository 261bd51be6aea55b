// Source lines, inlined frames and variables of one object. Safe on any thread, and a unit is opened only when it is
// needed. libdw is not used: it is not thread-safe, inflates every section on opening, and cannot read zstd sections.
#pragma once

#include <absl/container/node_hash_map.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "symbols/dwarf/dwarf_file.h"
#include "symbols/dwarf/range_index.h"
#include "symbols/file_finder.h"
#include "symbols/lazy.h"
#include "symbols/object.h"

namespace perfly::symbols {

namespace dwarf {
struct FunctionName;
struct InlinedCall;
}  // namespace dwarf

class DebugInfo {
 public:
  // `object_path` is the binary's, as recorded.
  DebugInfo(const ElfFile& file, std::string object_path, const FileFinder& finder);
  ~DebugInfo();

  // As Object::source_frames; in a module, the address is an offset in .text.
  // Damage, or a limit that is passed, costs the frames concerned and one warning.
  std::vector<SourceFrame> frames_at(ElfAddress address) const;
  // Of a file that those frames name; empty if the compiler recorded none.
  std::string_view source_md5(ElfAddress address, std::string_view path) const;
  // As Object::variable_type.
  const DataType* variable_type(ElfAddress start) const;

 private:
  struct Variables;
  struct Companion;
  struct OpenUnit;
  struct ListedUnits {
    dwarf::RangeIndex ranges;
    std::vector<bool> listed;
  };

  ElfAddress linked_address(ElfAddress address) const;
  const OpenUnit* unit_with_lines_at(ElfAddress linked) const;
  ListedUnits read_address_ranges() const;
  dwarf::RangeIndex read_unlisted_ranges(const std::vector<bool>& listed) const;
  std::unique_ptr<OpenUnit> open_unit(size_t index) const;
  bool open_packaged_unit(const dwarf::Unit& skeleton, OpenUnit& open) const;
  void open_split_unit(const dwarf::Unit& skeleton, OpenUnit& open) const;
  std::unique_ptr<Variables> find_variables() const;
  const dwarf::DwarfFile* supplement() const;
  dwarf::FunctionName name_of(const dwarf::InlinedCall& call, const dwarf::Unit& unit) const;
  const Symbol* callee_of(const dwarf::InlinedCall& call, const dwarf::Unit& unit) const;
  void tell_of(const Error& fault, std::string_view missing = "source lines and inlined frames") const;

  const ElfFile& elf_;
  std::string object_path_;
  const FileFinder& finder_;
  dwarf::DwarfFile file_;
  uint64_t lowest_code_ = UINT64_MAX;
  mutable std::vector<Lazy<std::unique_ptr<OpenUnit>>> units_;  // sized with listed_
  Lazy<ListedUnits> listed_;
  Lazy<dwarf::RangeIndex> unlisted_;
  Lazy<std::unique_ptr<Companion>> supplement_;
  Lazy<ElfFilePtr> package_;
  Lazy<std::unique_ptr<Variables>> variables_;
  mutable std::mutex mutex_;
  mutable absl::node_hash_map<std::pair<std::string_view, uint64_t>, Symbol> callees_;
};

}  // namespace perfly::symbols
