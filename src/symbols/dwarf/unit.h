// One unit of .debug_info: reads its entries, and turns their values into strings, addresses and references.
#pragma once

#include <dwarf.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "symbols/dwarf/dwarf_file.h"
#include "symbols/dwarf/range_index.h"

namespace perfly::symbols::dwarf {

// The attributes of an entry that say what code it stands for and what it is called.
struct Entry {
  Value name, linkage_name, declared_line, declared_column;
  Value origin;  // the abstract instance or the declaration, which has the name
  Value low_pc, high_pc, ranges;
  Value call_file, call_line, call_column;
};

struct FunctionName {
  std::string_view text;  // the linkage name, or else the plain one; empty if it has neither
  // Tells apart functions of one plain name: the line and column of the definition, or for a lambda the place of its
  // entry. Not the file, whose number and spelling differ between the units that share a header.
  uint64_t distinction = 0;
};

struct EntryPlace {
  const Unit* unit;
  uint64_t offset;
};

class Unit {
 public:
  // Of the unit's first entry.
  struct Root {
    Entry entry;
    Value folder, line_table, split_name;
    std::optional<uint64_t> split_id;
    // Of a unit that only describes a type: what others call that, and its entry.
    std::optional<uint64_t> type_signature;
    uint64_t type_entry = 0;
  };

  // `skeleton` is the stub that a split unit leaves in the binary, which holds its addresses.
  Unit(const DwarfFile& file, uint64_t offset, const Unit* skeleton = nullptr);

  const DwarfFile& file() const { return file_; }
  const Encoding& encoding() const { return encoding_; }
  const Root& root() const { return root_; }

  // Positions are offsets in the section, and the cursor ends where the unit does.
  Cursor cursor(uint64_t offset) const { return cursor_at(bytes_, offset, file_.order()); }
  uint64_t first_entry() const { return first_entry_; }
  // Starts an entry; null for the mark that ends a list of children. `read` or `skip` must follow.
  const Abbreviation* next(Cursor& in) const {
    const uint64_t code = read_uleb(in);
    return code == 0 ? nullptr : &(*abbreviations_)[code];
  }
  Entry read(Cursor& in, const Abbreviation& abbreviation) const;
  // Or this may: it calls `visit(name, value)`.
  template <class Visit>
  void for_each_attribute(Cursor& in, const Abbreviation& abbreviation, Visit visit) const {
    for (const AttributeSpec& spec : abbreviations_->attributes(abbreviation)) {
      Value value =
          spec.fixed_size ? Value{spec.form, read_sized(in, *spec.fixed_size)} : read_value(in, spec.form, encoding_);
      if (spec.form == DW_FORM_implicit_const) value.number = spec.constant;
      visit(spec.name, value);
    }
  }
  void skip(Cursor& in, const Abbreviation& abbreviation) const {
    in.skip(abbreviation.fixed_size);
    for (const AttributeSpec& spec : abbreviations_->attributes(abbreviation).subspan(abbreviation.fixed_count)) {
      if (spec.fixed_size) {
        in.skip(*spec.fixed_size);
      } else {
        read_value(in, spec.form, encoding_);
      }
    }
  }

  std::string_view text(const Value& value) const;
  // Nothing if the value is no reference, or leads to a file that is missing.
  std::optional<EntryPlace> follow(const Value& reference) const;
  // Nothing unless the location is an address and no more.
  std::optional<uint64_t> fixed_address(const Value& location) const;
  // The entry's code, without empty ranges.
  std::vector<Range> ranges_of(const Entry& entry) const;
  FunctionName function_name(uint64_t offset) const;

 private:
  void read_root(Cursor& in);
  uint64_t address(const Value& value) const;
  uint64_t indexed_address(uint64_t index) const;
  void read_old_ranges(uint64_t offset, std::vector<Range>& ranges) const;
  void read_range_list(const Value& value, std::vector<Range>& ranges) const;

  const DwarfFile& file_;
  const Unit* skeleton_;
  Bytes bytes_;
  uint64_t offset_;
  uint64_t first_entry_ = 0;
  Encoding encoding_;
  const Abbreviations* abbreviations_ = nullptr;
  Root root_;
  uint64_t base_address_ = 0;
  uint64_t addresses_base_ = 0;
  uint64_t strings_base_ = 0;
  uint64_t range_lists_base_ = 0;
  uint64_t split_ranges_base_ = 0;
};

}  // namespace perfly::symbols::dwarf
