// Splits the C text of a print format into tokens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tracepoint/c_types.h"

namespace perfly::tracepoint {

struct Token {
  enum class Kind : uint8_t { End, Word, Number, String, Punctuation };

  Kind kind = Kind::End;
  std::string_view spelling;
  std::string string;  // a String's content, escapes resolved
  uint64_t number = 0;
  IntegerType type;

  bool is(std::string_view text) const { return spelling == text; }
};

// The last token is End. Throws a Format error for an unfinished string or a bad number.
std::vector<Token> tokenize(std::string_view text, uint8_t long_size);

}  // namespace perfly::tracepoint
