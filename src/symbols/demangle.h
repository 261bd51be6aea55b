// C++, Rust and OCaml names, from what the linker sees to what people read.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perfly::symbols {

// A quick test by prefix: only these names can change in `demangle`.
bool looks_mangled(std::string_view name);

// Nothing if `name` is not a valid mangled name. `with_hash` keeps the hashes in a Rust name.
std::optional<std::string> demangle(std::string_view name, bool with_hash = false);

}  // namespace perfly::symbols
