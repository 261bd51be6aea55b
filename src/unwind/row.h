// One row of the table that call frame information describes: how to find every register of the caller from one
// instruction of the callee. Places are relative to the canonical frame address (CFA), the caller's stack pointer.
#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.h"

namespace perfly::unwind {

// The general registers of every supported architecture. Rules for others, such as vector registers, are dropped.
inline constexpr unsigned kColumns = 32;

struct ColumnRule {
  enum class Kind : uint8_t {
    Unchanged,
    Undefined,
    SavedAtOffset,
    IsOffset,
    InRegister,
    SavedAtExpression,
    IsExpression,
  };
  Kind kind = Kind::Unchanged;
  // An offset from the CFA, a register's number, or where the expression is in Row::expressions.
  int32_t operand = 0;
};

struct Row {
  std::array<ColumnRule, kColumns> columns{};
  // The CFA is cfa_register + cfa_offset, unless cfa_expression is set.
  uint32_t cfa_register = 0;
  int32_t cfa_offset = 0;
  int32_t cfa_expression = -1;
  uint8_t return_column = 0;
  // The "caller" was interrupted, so its address is that of an instruction yet to run and not a return address.
  bool is_signal_frame = false;
  Bytes expressions;
};

}  // namespace perfly::unwind
