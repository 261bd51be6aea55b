#include "symbols/demangle.h"

// Keeps libiberty.h from declaring basename in a way that conflicts with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <stdexcept>

#include "base/text.h"

namespace perfly::symbols {
namespace {

// libiberty works on the stack, in proportion to the input; and back-references let the output grow exponentially.
constexpr size_t kLongestMangledName = 8 << 10;
constexpr size_t kLongestDemangledName = 256 << 10;

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

std::optional<std::string> run_demangler(Demangler demangler, const std::string& name, int options) {
  std::string result;
  const auto append = [](const char* text, size_t size, void* opaque) {
    auto& out = *static_cast<std::string*>(opaque);
    if (out.size() > kLongestDemangledName) throw std::length_error("demangled name");
    out.append(text, size);
  };
  try {
    if (demangler(name.c_str(), options, append, &result) == 0 || result.empty()) return std::nullopt;
  } catch (const std::length_error&) {
    return std::nullopt;
  }
  return result;
}

bool is_ocaml_name(std::string_view name) {
  return name.size() > 4 && name.starts_with("caml") && name[4] >= 'A' && name[4] <= 'Z';
}

// "camlList__map_12" is "List.map_12"; "$2b" is '+'.
std::string demangle_ocaml(std::string_view name) {
  std::string result;
  for (name.remove_prefix(4); !name.empty();) {
    const auto escaped = name.size() >= 3 && name[0] == '$' ? parse_unsigned(name.substr(1, 2), 16) : std::nullopt;
    const bool separator = name.starts_with("__");
    result += escaped ? static_cast<char>(*escaped) : separator ? '.' : name[0];
    name.remove_prefix(escaped ? 3 : separator ? 2 : 1);
  }
  return result;
}

}  // namespace

bool looks_mangled(std::string_view name) {
  return name.starts_with("_Z") || name.starts_with("_R") || name.starts_with("_GLOBAL_") || is_ocaml_name(name);
}

std::optional<std::string> demangle(std::string_view name, bool with_hash) {
  if (!looks_mangled(name) || name.size() > kLongestMangledName) return std::nullopt;
  if (is_ocaml_name(name)) return demangle_ocaml(name);

  const std::string bare(name.substr(0, name.find('@')));
  // Rust's older scheme is valid C++ too, so it goes first.
  auto result = run_demangler(rust_demangle_callback, bare, with_hash ? DMGL_VERBOSE : 0);
  if (!result) result = run_demangler(cplus_demangle_v3_callback, bare, DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT);
  if (result) *result += name.substr(bare.size());  // the symbol's version
  return result;
}

}  // namespace perfly::symbols
