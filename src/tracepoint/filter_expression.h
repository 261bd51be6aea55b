// The syntax of the kernel's event filters: prev_state != 0 && (next_comm ~ "kworker*" || !(CPU & CPUS{0-3})).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perfly::tracepoint {

inline constexpr unsigned kMaxFilterDepth = 64;

enum class Relation : uint8_t { Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, SharesBits, MatchesGlob };

struct FilterExpression {
  enum class Kind : uint8_t { Comparison, Not, All, Any };
  enum class Literal : uint8_t { Word, Quoted, CpuList };

  Kind kind = Kind::Comparison;
  std::vector<FilterExpression> children;

  std::string field;
  Relation relation = Relation::Equal;
  Literal literal = Literal::Word;
  std::string value;  // without its quotes or braces

  // Throws a Usage error that says where the text stops making sense.
  static FilterExpression parse(std::string_view text);

  std::vector<std::string> field_names() const;
};

}  // namespace perfly::tracepoint
