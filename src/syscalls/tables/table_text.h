// The text of the tables in this folder, as rows of words.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "syscalls/tables/abi.h"

namespace perfly::syscalls {

enum class Table { Numbers, Prototypes, Constants, Formats };

// Leaves out comments and the rows of other ABIs. A line that starts with a space continues a row.
class TableRows {
 public:
  TableRows(Table table, Abi abi);

  bool next(std::vector<std::string_view>& words);

 private:
  std::string_view take_row();

  std::string_view rest_;
  Abi abi_;
};

// What lies before and after the first `separator`. Without one, everything lies before.
inline std::pair<std::string_view, std::string_view> cut_at(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

}  // namespace perfly::syscalls
