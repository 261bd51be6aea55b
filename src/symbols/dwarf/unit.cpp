#include "symbols/dwarf/unit.h"

#include <dwarf.h>

namespace perfly::symbols::dwarf {
namespace {

// A function's name is at most an abstract instance and a declaration away; more than this is a loop.
constexpr int kLongestOriginChain = 8;

Value* place_in_entry(Entry& entry, uint32_t attribute) {
  switch (attribute) {
    case DW_AT_name:
      return &entry.name;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
      return &entry.linkage_name;
    case DW_AT_decl_line:
      return &entry.declared_line;
    case DW_AT_decl_column:
      return &entry.declared_column;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
      return &entry.origin;
    case DW_AT_low_pc:
      return &entry.low_pc;
    case DW_AT_high_pc:
      return &entry.high_pc;
    case DW_AT_ranges:
      return &entry.ranges;
    case DW_AT_call_file:
      return &entry.call_file;
    case DW_AT_call_line:
      return &entry.call_line;
    case DW_AT_call_column:
      return &entry.call_column;
    default:
      return nullptr;
  }
}

bool is_address_index(uint32_t form) {
  return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index || (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

}  // namespace

Unit::Unit(const DwarfFile& file, uint64_t offset, const Unit* skeleton)
    : file_(file), skeleton_(skeleton), offset_(offset) {
  Cursor in = file.cursor(Section::Info, offset);
  bytes_ = file.section(Section::Info).first(read_initial_length(in, encoding_));
  in = cursor(in.position());
  encoding_.version = in.u16();
  if (encoding_.version < 2 || encoding_.version > 5) fail("a unit of an unknown version");
  const uint8_t type = encoding_.version >= 5 ? in.u8() : uint8_t{DW_UT_compile};
  if (encoding_.version >= 5) encoding_.address_size = in.u8();
  const uint64_t abbreviations = read_sized(in, encoding_.offset_size);
  if (encoding_.version < 5) encoding_.address_size = in.u8();
  if (encoding_.address_size != 4 && encoding_.address_size != 8) fail("a unit with an impossible address size");
  if (type == DW_UT_skeleton || type == DW_UT_split_compile) root_.split_id = in.u64();
  if (type == DW_UT_type || type == DW_UT_split_type) {
    root_.type_signature = in.u64();
    root_.type_entry = offset + read_sized(in, encoding_.offset_size);
  }
  abbreviations_ = &file.abbreviations(abbreviations, encoding_);
  first_entry_ = in.position();

  // A split unit's tables are the only ones in their sections, so they start just after the headers.
  if (skeleton != nullptr && encoding_.version >= 5) {
    strings_base_ = encoding_.offset_size == 8 ? 16 : 8;
    range_lists_base_ = strings_base_ + 4;
  }
  read_root(in);
  base_address_ = skeleton != nullptr ? skeleton->base_address_ : address(root_.entry.low_pc);
}

void Unit::read_root(Cursor& in) {
  const Abbreviation* abbreviation = next(in);
  if (abbreviation == nullptr) return;
  for_each_attribute(in, *abbreviation, [this](uint32_t name, const Value& value) {
    if (Value* place = place_in_entry(root_.entry, name)) *place = value;
    if (name == DW_AT_comp_dir) root_.folder = value;
    if (name == DW_AT_stmt_list) root_.line_table = value;
    if (name == DW_AT_dwo_name || name == DW_AT_GNU_dwo_name) root_.split_name = value;
    if (name == DW_AT_GNU_dwo_id) root_.split_id = value.number;
    if (name == DW_AT_addr_base || name == DW_AT_GNU_addr_base) addresses_base_ = value.number;
    if (name == DW_AT_str_offsets_base) strings_base_ = value.number;
    if (name == DW_AT_rnglists_base) range_lists_base_ = value.number;
    if (name == DW_AT_GNU_ranges_base) split_ranges_base_ = value.number;
  });
}

Entry Unit::read(Cursor& in, const Abbreviation& abbreviation) const {
  Entry entry;
  for_each_attribute(in, abbreviation, [&](uint32_t name, const Value& value) {
    if (Value* place = place_in_entry(entry, name)) *place = value;
  });
  return entry;
}

std::string_view Unit::text(const Value& value) const {
  switch (value.form) {
    case DW_FORM_strp:
      return file_.cursor(Section::Str, value.number).c_string();
    case DW_FORM_line_strp:
      return file_.cursor(Section::LineStr, value.number).c_string();
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt: {
      const DwarfFile* other = file_.supplement();
      return other != nullptr ? other->cursor(Section::Str, value.number).c_string() : std::string_view();
    }
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index: {
      Cursor offsets = file_.cursor(Section::StrOffsets, strings_base_ + value.number * encoding_.offset_size);
      return file_.cursor(Section::Str, read_sized(offsets, encoding_.offset_size)).c_string();
    }
    default:
      return value.text;
  }
}

uint64_t Unit::indexed_address(uint64_t index) const {
  const Unit& owner = skeleton_ != nullptr ? *skeleton_ : *this;
  Cursor in = owner.file_.cursor(Section::Addr, owner.addresses_base_ + index * encoding_.address_size);
  return read_sized(in, encoding_.address_size);
}

uint64_t Unit::address(const Value& value) const {
  return is_address_index(value.form) ? indexed_address(value.number) : value.number;
}

void Unit::read_old_ranges(uint64_t offset, std::vector<Range>& ranges) const {
  Cursor in = skeleton_ != nullptr ? skeleton_->file_.cursor(Section::Ranges, skeleton_->split_ranges_base_ + offset)
                                   : file_.cursor(Section::Ranges, offset);
  const uint64_t sets_base = encoding_.address_size == 8 ? UINT64_MAX : UINT32_MAX;
  for (uint64_t base = base_address_;;) {
    const uint64_t start = read_sized(in, encoding_.address_size);
    const uint64_t end = read_sized(in, encoding_.address_size);
    if (start == 0 && end == 0) return;
    if (start == sets_base) {
      base = end;
    } else {
      ranges.push_back({base + start, base + end});
    }
  }
}

void Unit::read_range_list(const Value& value, std::vector<Range>& ranges) const {
  uint64_t offset = value.number;
  if (value.form == DW_FORM_rnglistx) {
    Cursor offsets = file_.cursor(Section::RangeLists, range_lists_base_ + value.number * encoding_.offset_size);
    offset = range_lists_base_ + read_sized(offsets, encoding_.offset_size);
  }
  Cursor in = file_.cursor(Section::RangeLists, offset);
  const auto direct = [&] { return read_sized(in, encoding_.address_size); };
  const auto indexed = [&] { return indexed_address(read_uleb(in)); };
  const auto with_length = [&](uint64_t start) { return Range{start, start + read_uleb(in)}; };
  for (uint64_t base = base_address_;;) {
    switch (in.u8()) {
      case DW_RLE_end_of_list:
        return;
      case DW_RLE_base_addressx:
        base = indexed();
        break;
      case DW_RLE_base_address:
        base = direct();
        break;
      case DW_RLE_startx_endx:
        ranges.push_back({indexed(), indexed()});
        break;
      case DW_RLE_start_end:
        ranges.push_back({direct(), direct()});
        break;
      case DW_RLE_startx_length:
        ranges.push_back(with_length(indexed()));
        break;
      case DW_RLE_start_length:
        ranges.push_back(with_length(direct()));
        break;
      case DW_RLE_offset_pair:
        ranges.push_back({base + read_uleb(in), base + read_uleb(in)});
        break;
      default:
        fail("a range of an unknown kind");
    }
  }
}

std::vector<Range> Unit::ranges_of(const Entry& entry) const {
  std::vector<Range> ranges;
  if (entry.ranges) file_.check_decoding();
  if (entry.ranges && encoding_.version >= 5) {
    read_range_list(entry.ranges, ranges);
  } else if (entry.ranges) {
    read_old_ranges(entry.ranges.number, ranges);
  } else if (entry.low_pc && entry.high_pc) {
    const uint64_t start = address(entry.low_pc);
    const bool is_end = entry.high_pc.form == DW_FORM_addr || is_address_index(entry.high_pc.form);
    ranges.push_back({start, is_end ? address(entry.high_pc) : start + entry.high_pc.number});
  }
  if (entry.ranges) file_.count_decoded(ranges.size());
  std::erase_if(ranges, [](const Range& range) { return range.end <= range.start; });
  return ranges;
}

std::optional<EntryPlace> Unit::follow(const Value& reference) const {
  const uint64_t offset = reference.number;
  switch (reference.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
      return EntryPlace{this, offset_ + offset};
    case DW_FORM_ref_addr:
      return EntryPlace{offset < offset_ || offset >= bytes_.size() ? &file_.unit_holding(offset) : this, offset};
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
      if (file_.supplement() == nullptr) return std::nullopt;
      return EntryPlace{&file_.supplement()->unit_holding(offset), offset};
    case DW_FORM_ref_sig8: {
      const Unit* unit = skeleton_ == nullptr ? file_.type_unit(reference.number) : nullptr;
      return unit != nullptr ? std::optional(EntryPlace{unit, unit->root_.type_entry}) : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

std::optional<uint64_t> Unit::fixed_address(const Value& location) const {
  if (location.text.empty()) return std::nullopt;
  Cursor in(as_bytes(location.text), file_.order());
  const uint8_t operation = in.u8();
  if (operation != DW_OP_addr && operation != DW_OP_addrx && operation != DW_OP_GNU_addr_index) return std::nullopt;
  uint64_t address = operation == DW_OP_addr ? read_sized(in, encoding_.address_size) : indexed_address(read_uleb(in));
  // Clang gives variables that it has merged as offsets from the first.
  if (!in.at_end() && in.u8() != DW_OP_plus_uconst) return std::nullopt;
  if (!in.at_end()) address += read_uleb(in);
  return in.at_end() ? std::optional(address) : std::nullopt;
}

FunctionName Unit::function_name(uint64_t offset) const {
  FunctionName plain;
  const Unit* unit = this;
  for (int step = 0; step < kLongestOriginChain; ++step) {
    Cursor in = unit->cursor(offset);
    const Abbreviation* abbreviation = unit->next(in);
    if (abbreviation == nullptr) fail("a reference to no entry");
    const Entry entry = unit->read(in, *abbreviation);
    if (const std::string_view linkage = unit->text(entry.linkage_name); !linkage.empty()) return {linkage};
    if (plain.text.empty()) plain.text = unit->text(entry.name);
    if (plain.distinction == 0 && entry.declared_line)
      plain.distinction = entry.declared_line.number << 16 | entry.declared_column.number;

    const std::optional<EntryPlace> origin = unit->follow(entry.origin);
    if (!origin) break;
    unit = origin->unit;
    offset = origin->offset;
  }
  if (plain.distinction == 0 && plain.text.starts_with("operator()")) plain.distinction = offset;
  return plain;
}

}  // namespace perfly::symbols::dwarf
