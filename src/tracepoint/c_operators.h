// C's integer operators, with its promotions. Values are held in 64 bits, extended as their type demands.
#pragma once

#include <cstdint>
#include <optional>

#include "tracepoint/c_types.h"

namespace perfly::tracepoint {

enum class Operator : uint8_t {
  None,
  Negate,
  Complement,
  Not,
  AddressOf,
  Dereference,
  Multiply,
  Divide,
  Remainder,
  Add,
  Subtract,
  BitAnd,
  BitXor,
  BitOr,
  ShiftLeft,
  ShiftRight,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Equal,
  NotEqual,
  And,
  Or,
};

constexpr IntegerType promoted(IntegerType type) { return type.size < 4 ? IntegerType{} : type; }

constexpr IntegerType common_type(IntegerType left, IntegerType right) {
  left = promoted(left);
  right = promoted(right);
  if (left.size != right.size) return left.size > right.size ? left : right;
  return {left.size, left.is_signed && right.is_signed};
}

// The type in which an operator works. For one that takes a single operand, pass its type twice.
constexpr IntegerType working_type(Operator op, IntegerType left, IntegerType right) {
  return op == Operator::ShiftLeft || op == Operator::ShiftRight ? promoted(left) : common_type(left, right);
}

constexpr IntegerType result_type(Operator op, IntegerType working) {
  return op == Operator::Not || op >= Operator::Less ? IntegerType{} : working;
}

constexpr uint64_t apply_unary(Operator op, IntegerType type, uint64_t value) {
  if (op == Operator::Not) return value == 0;
  return type.wrap(op == Operator::Negate ? -value : ~value);
}

// Nothing for a division by zero.
[[gnu::always_inline]] constexpr std::optional<uint64_t> apply_binary(Operator op, IntegerType type, uint64_t left,
                                                                      uint64_t right) {
  const uint64_t a = type.wrap(left);
  const uint64_t b = type.wrap(right);
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  const unsigned shift = right & (type.size * 8 - 1);  // as the processors do where C leaves it open
  switch (op) {
    case Operator::Multiply:
      return type.wrap(a * b);
    case Operator::Divide:
      if (b == 0) return std::nullopt;
      if (!type.is_signed) return a / b;
      return signed_b == -1 ? type.wrap(-a) : signed_a / signed_b;
    case Operator::Remainder:
      if (b == 0) return std::nullopt;
      if (!type.is_signed) return a % b;
      return signed_b == -1 ? 0 : signed_a % signed_b;
    case Operator::Add:
      return type.wrap(a + b);
    case Operator::Subtract:
      return type.wrap(a - b);
    case Operator::BitAnd:
      return a & b;
    case Operator::BitXor:
      return a ^ b;
    case Operator::BitOr:
      return a | b;
    case Operator::ShiftLeft:
      return type.wrap(a << shift);
    case Operator::ShiftRight:
      return type.is_signed ? signed_a >> shift : a >> shift;
    case Operator::Less:
      return type.is_signed ? signed_a < signed_b : a < b;
    case Operator::LessEqual:
      return type.is_signed ? signed_a <= signed_b : a <= b;
    case Operator::Greater:
      return type.is_signed ? signed_a > signed_b : a > b;
    case Operator::GreaterEqual:
      return type.is_signed ? signed_a >= signed_b : a >= b;
    case Operator::Equal:
      return a == b;
    case Operator::NotEqual:
      return a != b;
    case Operator::And:
      return a != 0 && b != 0;
    case Operator::Or:
      return a != 0 || b != 0;
    default:
      return std::nullopt;
  }
}

}  // namespace perfly::tracepoint
