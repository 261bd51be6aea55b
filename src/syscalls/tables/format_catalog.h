// The formats of one ABI by name, and the expressions of formats.txt that derive others from them.
// A mistake in the tables is a mistake in perfly, and throws std::logic_error.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <span>
#include <string_view>

#include "syscalls/tables/abi.h"
#include "syscalls/tables/constant_set.h"
#include "syscalls/tables/signature.h"

namespace perfly::syscalls {

class FormatCatalog {
 public:
  using Words = std::span<const std::string_view>;

  // Starts with the formatters and the sets of constants.
  explicit FormatCatalog(Abi abi);

  const Format& named(std::string_view name) const;
  // NAME, in:NAME, out:NAME*COUNT, bytes:LENGTH and so on. Counts and lengths name parameters of `call`.
  const Format& parse(std::string_view expression, const Signature* call);

  // Each takes its row without the keyword.
  void define_packed(Words row);
  void define_structure(Words row);
  void define_choice(Words row);

 private:
  Format& define(std::string_view name);
  void define_constants(Words row);
  const Format& with_width(std::string_view expression);
  const Format& pointer_to(std::string_view expression, bool is_output, const Signature* call);

  Abi abi_;
  std::deque<Format> formats_;
  std::deque<ConstantSet> sets_;
  absl::flat_hash_map<std::string_view, const Format*> by_name_;
};

}  // namespace perfly::syscalls
