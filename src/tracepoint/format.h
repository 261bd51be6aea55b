// A tracepoint's `format` file: its name, its id, its fields and the text of its print format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tracepoint/field.h"

namespace perfly::tracepoint {

struct Format {
  std::string system;
  std::string name;
  uint64_t id = 0;  // what an event's attr.config holds
  Machine machine;
  std::vector<Field> fields;  // in the file's order, the common ones first
  std::string print_format;   // what follows "print fmt: "; print_tree.h parses it
  std::string damage;         // empty, or the first line that made no sense and was left out

  std::string full_name() const { return system + ':' + name; }
  const Field* field(std::string_view field_name) const;
  std::vector<std::string> field_names() const;
};

// Throws a Format error only if the text has no name or no id.
Format parse_format(std::string_view system, std::string_view text, Machine machine);

}  // namespace perfly::tracepoint
