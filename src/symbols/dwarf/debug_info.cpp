#include "symbols/dwarf/debug_info.h"

#include <elf.h>
#include <fmt/core.h>

#include <deque>

#include "base/folder.h"
#include "symbols/dwarf/inline_index.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/module_linking.h"
#include "symbols/dwarf/package_index.h"
#include "symbols/dwarf/variable_index.h"

namespace perfly::symbols {

// A dwz supplement, a .dwo file, or one unit of a .dwp package.
struct DebugInfo::Companion {
  Companion(const DebugInfo& owner, ElfFilePtr file, const ElfSection* split_info,
            const dwarf::Contributions& contributions = {})
      : elf(std::move(file)),
        dwarf(*elf, [&owner](const Error& fault) { owner.tell_of(fault); }, {}, split_info, contributions) {}
  ElfFilePtr elf;
  dwarf::DwarfFile dwarf;
};

struct DebugInfo::OpenUnit {
  std::unique_ptr<Companion> split_file;
  std::optional<dwarf::Unit> split_unit;
  std::optional<dwarf::LineTable> lines;
  std::optional<dwarf::InlineIndex> inlines;
};

struct DebugInfo::Variables {
  std::deque<OpenUnit> split_units;
  dwarf::VariableIndex index;
};

DebugInfo::DebugInfo(const ElfFile& file, std::string object_path, const FileFinder& finder)
    : elf_(file),
      object_path_(std::move(object_path)),
      finder_(finder),
      file_(file, [this](const Error& fault) { tell_of(fault); }, [this] { return supplement(); }) {
  for (const ElfSection& section : file.sections()) {
    if ((section.flags & SHF_EXECINSTR) != 0) lowest_code_ = std::min(lowest_code_, section.address);
  }
}

DebugInfo::~DebugInfo() = default;

// All damage gets the same words, so that it is told once and whichever thread meets it first.
void DebugInfo::tell_of(const Error& fault, std::string_view missing) const {
  const bool is_limit = fault.kind() == ErrorKind::Unsupported;
  const std::string place = is_limit && !fault.path().empty() ? "" : printable(elf_.path()) + ": ";
  finder_.diagnostics().warn(
      fmt::format("{}{}; some {} are missing", place, is_limit ? fault.what() : "its DWARF is damaged", missing));
}

DebugInfo::ListedUnits DebugInfo::read_address_ranges() const {
  const std::vector<uint64_t>& offsets = file_.unit_offsets();
  ListedUnits units{{}, std::vector<bool>(offsets.size())};
  try {
    for (Cursor in = file_.cursor(dwarf::Section::AddressRanges, 0); !in.at_end();) {
      dwarf::Encoding encoding;
      const uint64_t start = in.position();
      const uint64_t end = read_initial_length(in, encoding);
      in.u16();
      const uint64_t offset = dwarf::read_sized(in, encoding.offset_size);
      const unsigned width = in.u8();
      in.u8();
      const size_t index = std::ranges::lower_bound(offsets, offset) - offsets.begin();
      if (index == offsets.size() || offsets[index] != offset || (width != 4 && width != 8)) dwarf::fail("a bad list");
      in.skip((start - in.position()) % (2 * width));
      while (in.position() + 2 * width <= end) {
        const uint64_t address = dwarf::read_sized(in, width);
        const uint64_t size = dwarf::read_sized(in, width);
        if (address >= lowest_code_ && address + size > address) units.ranges.add({address, address + size}, index);
      }
      units.listed[index] = true;
      in.seek(end);
    }
  } catch (const Error&) {
    // The list only saves time: the units themselves say the same.
    units = {{}, std::vector<bool>(offsets.size())};
  }
  units.ranges.finish();
  return units;
}

// Clang writes no .debug_aranges, and one binary may mix compilers.
dwarf::RangeIndex DebugInfo::read_unlisted_ranges(const std::vector<bool>& listed) const {
  dwarf::RangeIndex ranges;
  for (size_t index = 0; index < listed.size(); ++index) {
    if (listed[index]) continue;
    try {
      const dwarf::Unit& unit = file_.unit(index);
      for (const dwarf::Range& range : unit.ranges_of(unit.root().entry)) {
        if (range.start >= lowest_code_) ranges.add(range, index);
      }
    } catch (const Error& error) {
      tell_of(error);
    }
  }
  ranges.finish();
  return ranges;
}

const dwarf::DwarfFile* DebugInfo::supplement() const {
  const auto& companion = supplement_.get([this]() -> std::unique_ptr<Companion> {
    try {
      ElfFilePtr file = finder_.supplementary_file(elf_);
      return file ? std::make_unique<Companion>(*this, std::move(file), nullptr) : nullptr;
    } catch (const Error& error) {
      tell_of(error);
      return nullptr;
    }
  });
  return companion ? &companion->dwarf : nullptr;
}

bool DebugInfo::open_packaged_unit(const dwarf::Unit& skeleton, OpenUnit& open) const {
  const ElfFilePtr& package = package_.get(
      [this] { return finder_.first_match({finder_.local(object_path_) + ".dwp", elf_.path() + ".dwp"}, {}).file; });
  const ElfSection* info = package ? package->section(".debug_info.dwo") : nullptr;
  if (info == nullptr || !skeleton.root().split_id) return false;
  const auto contributions =
      dwarf::find_in_package(package->contents(".debug_cu_index"), package->order(), *skeleton.root().split_id);
  if (!contributions) return false;
  open.split_file = std::make_unique<Companion>(*this, package, info, *contributions);
  open.split_unit.emplace(open.split_file->dwarf, 0, &skeleton);
  return true;
}

void DebugInfo::open_split_unit(const dwarf::Unit& skeleton, OpenUnit& open) const {
  if (open_packaged_unit(skeleton, open)) return;
  const std::string name(skeleton.text(skeleton.root().split_name));
  const std::string as_built =
      name.starts_with('/') ? name : fmt::format("{}/{}", skeleton.text(skeleton.root().folder), name);
  const std::string beside = finder_.local(folder_of(object_path_));
  // The unit's id is checked, so any likely place will do.
  for (const std::string& path :
       {finder_.local(as_built), as_built, beside + name, beside + std::string(base_name(name))}) {
    const ElfFilePtr elf = finder_.first_match({path}, {}).file;
    if (!elf) continue;
    // GCC gives each type unit a section of its own, under the same name.
    for (const ElfSection& section : elf->sections()) {
      if (!section.name.ends_with("debug_info.dwo")) continue;
      open.split_file = std::make_unique<Companion>(*this, elf, &section);
      for (const uint64_t offset : open.split_file->dwarf.unit_offsets()) {
        if (open.split_unit.emplace(open.split_file->dwarf, offset, &skeleton).root().split_id ==
            skeleton.root().split_id)
          return;
        open.split_unit.reset();
      }
    }
  }
  finder_.diagnostics().warn(printable(base_name(object_path_)) +
                             " lacks some inlined frames: .dwo files are missing or of another build");
}

std::unique_ptr<DebugInfo::OpenUnit> DebugInfo::open_unit(size_t index) const {
  auto open = std::make_unique<OpenUnit>();
  try {
    const dwarf::Unit& unit = file_.unit(index);
    open->lines.emplace(unit, lowest_code_);
    if (unit.root().split_name) open_split_unit(unit, *open);
    open->inlines.emplace(open->split_unit ? *open->split_unit : unit, lowest_code_);
  } catch (const Error& error) {
    tell_of(error);
  }
  return open;
}

dwarf::FunctionName DebugInfo::name_of(const dwarf::InlinedCall& call, const dwarf::Unit& unit) const {
  try {
    if (const dwarf::FunctionName name = unit.function_name(call.entry); !name.text.empty()) return name;
  } catch (const Error& error) {
    tell_of(error);
  }
  return {"??"};
}

const Symbol* DebugInfo::callee_of(const dwarf::InlinedCall& call, const dwarf::Unit& unit) const {
  const std::atomic_ref slot(call.callee);
  if (const Symbol* known = slot.load(std::memory_order_acquire)) return known;
  const auto [name, distinction] = name_of(call, unit);
  const std::lock_guard lock(mutex_);
  const Symbol* callee = &callees_
                              .try_emplace({name, distinction}, name, Symbol::Extent{FileOffset{distinction}},
                                           SymbolKind::Inlined, finder_.options().demangle)
                              .first->second;
  slot.store(callee, std::memory_order_release);
  return callee;
}

ElfAddress DebugInfo::linked_address(ElfAddress address) const {
  return elf_.type() == ET_REL ? ElfAddress{raw(address) + dwarf::kModuleTextAddress} : address;
}

const DebugInfo::OpenUnit* DebugInfo::unit_with_lines_at(ElfAddress linked) const {
  file_.share_inflating();
  const ListedUnits& listed = listed_.get([this] {
    units_ = std::vector<Lazy<std::unique_ptr<OpenUnit>>>(file_.unit_offsets().size());
    return read_address_ranges();
  });
  const uint32_t* index = listed.ranges.find(raw(linked));
  if (index == nullptr) index = unlisted_.get([&] { return read_unlisted_ranges(listed.listed); }).find(raw(linked));
  if (index == nullptr) return nullptr;
  const OpenUnit& open = *units_[*index].get([&] { return open_unit(*index); });
  return open.lines ? &open : nullptr;
}

std::string_view DebugInfo::source_md5(ElfAddress address, std::string_view path) const {
  const OpenUnit* open = unit_with_lines_at(linked_address(address));
  return open != nullptr ? open->lines->md5_of(path) : "";
}

std::vector<SourceFrame> DebugInfo::frames_at(ElfAddress address) const {
  address = linked_address(address);
  const OpenUnit* found = unit_with_lines_at(address);
  if (found == nullptr) return {};
  const OpenUnit& open = *found;

  std::vector<const dwarf::InlinedCall*> calls;
  if (open.inlines) calls = open.inlines->calls_at(raw(address));
  const dwarf::LineTable::Row* row = open.lines->find(raw(address));
  if (row == nullptr && calls.empty()) return {};

  std::vector<SourceFrame> frames;
  frames.reserve(calls.size() + 1);
  frames.push_back(row != nullptr ? SourceFrame{nullptr, open.lines->path(row->file), row->line, row->column}
                                  : SourceFrame{});
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    frames.back().inlined = callee_of(**call, open.inlines->unit());
    frames.push_back({nullptr, open.lines->path((*call)->file), (*call)->line, (*call)->column});
  }
  return frames;
}

std::unique_ptr<DebugInfo::Variables> DebugInfo::find_variables() const {
  auto variables = std::make_unique<Variables>();
  for (size_t index = 0; index < file_.unit_offsets().size(); ++index) {
    try {
      const dwarf::Unit* unit = &file_.unit(index);
      if (unit->root().split_name) {
        OpenUnit& open = variables->split_units.emplace_back();
        open_split_unit(*unit, open);
        if (open.split_unit) unit = &*open.split_unit;
      }
      variables->index.add(*unit);
    } catch (const Error& error) {
      tell_of(error, "types of variables");
    }
  }
  variables->index.finish();
  return variables;
}

const DataType* DebugInfo::variable_type(ElfAddress start) const {
  if (elf_.type() == ET_REL) return nullptr;  // where a module's data was loaded is not recorded
  try {
    return variables_.get([this] { return find_variables(); })->index.type_at(raw(start));
  } catch (const Error& error) {
    tell_of(error, "types of variables");
    return nullptr;
  }
}

}  // namespace perfly::symbols
