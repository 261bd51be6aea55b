// What a probe must know of a function's instructions so as not to break it.
#pragma once

#include <set>
#include <vector>

#include "symbols/object.h"

namespace perfly::capture {

struct FunctionCode {
  // Of the function that holds `address`, with its cold part. Throws an Error if it cannot be decoded.
  FunctionCode(const symbols::Object& object, uint64_t address);

  // Another function that runs within its calls; null where the instruction does not say which.
  using Callee = const symbols::Symbol*;

  std::set<uint64_t> instructions;  // their addresses
  std::set<uint64_t> returns;
  std::vector<Callee> calls;
  std::vector<Callee> tail_calls;  // it leaves by a jump, so that the other function returns for it
  bool has_jump_table = false;     // which is taken for a `switch`, though it could be one of functions
};

}  // namespace perfly::capture
