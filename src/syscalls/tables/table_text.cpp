#include "syscalls/tables/table_text.h"

#include <algorithm>

#include "base/text.h"

namespace perfly::syscalls {
namespace {

std::string_view text_of_table(Table table) {
  switch (table) {
    case Table::Numbers:
      return
#include "numbers.inc"
          ;
    case Table::Prototypes:
      return
#include "prototypes.inc"
          ;
    case Table::Constants:
      return
#include "constants.inc"
          ;
    case Table::Formats:
      return
#include "formats.inc"
          ;
  }
  return {};
}

}  // namespace

TableRows::TableRows(Table table, Abi abi) : rest_(text_of_table(table)), abi_(abi) {}

std::string_view TableRows::take_row() {
  size_t end = rest_.find('\n');
  while (end != std::string_view::npos && rest_.substr(end + 1).starts_with(' ')) end = rest_.find('\n', end + 1);
  const std::string_view row = rest_.substr(0, end);
  rest_.remove_prefix(std::min(row.size() + 1, rest_.size()));
  return row;
}

bool TableRows::next(std::vector<std::string_view>& words) {
  while (!rest_.empty()) {
    std::string_view row = take_row();
    if (row.empty() || row.starts_with('#')) continue;
    if (row.starts_with('@')) {
      const auto [abis, remainder] = cut_at(row.substr(1), ' ');
      if (std::ranges::count(split(abis, ','), name_of(abi_)) == 0) continue;
      row = remainder;
    }
    words = split(row, ' ');
    for (std::string_view& word : words) word = trim(word);
    return true;
  }
  return false;
}

}  // namespace perfly::syscalls
