// Shortens demangled names for display by their structure. Different functions may share a short name.
#pragma once

#include <string>
#include <string_view>

namespace perfly::symbols {

// Drops the return type, parameter lists and ABI tags, and folds template arguments:
//   "void ns::Table<int, (Mode)1>::each<F>(F) const::{lambda(int)#2}::operator()(int)"
//   becomes "ns::Table<…>::each<…>::{lambda#2}::operator()".
// Operators, "(anonymous namespace)" and Rust's "<T as Trait>" are kept. A name that does not parse is returned whole.
std::string short_name(std::string_view name);

}  // namespace perfly::symbols
