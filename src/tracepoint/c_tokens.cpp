#include "tracepoint/c_tokens.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace perfly::tracepoint {
namespace {

// `at` is just past the backslash, and is moved past the escape.
char read_escape(std::string_view text, size_t& at) {
  const char letter = text[at];
  if (letter == 'x' || (letter >= '0' && letter <= '7')) {
    const std::string_view digits = letter == 'x' ? text.substr(at + 1, 2) : text.substr(at, 3);
    unsigned value = 0;
    at = std::from_chars(digits.data(), digits.data() + digits.size(), value, letter == 'x' ? 16 : 8).ptr - text.data();
    return static_cast<char>(value);
  }
  ++at;
  const size_t known = std::string_view("ntr").find(letter);
  return known == std::string_view::npos ? letter : "\n\t\r"[known];
}

Token quoted_token(std::string_view text) {
  Token token;
  size_t at = 1;
  while (at < text.size() && text[at] != text[0]) {
    const char character = text[at++];
    token.string += character == '\\' && at < text.size() ? read_escape(text, at) : character;
  }
  if (at == text.size()) throw Error(ErrorKind::Format, "a string is not closed");
  token.spelling = text.substr(0, at + 1);
  token.kind = text[0] == '"' ? Token::Kind::String : Token::Kind::Number;
  if (!token.string.empty()) token.number = static_cast<uint8_t>(token.string[0]);
  return token;
}

void read_number(Token& token, uint8_t long_size) {
  const std::string_view digits = token.spelling.substr(0, token.spelling.find_first_of("uUlL"));
  const std::string_view suffix = token.spelling.substr(digits.size());
  const bool decimal = !digits.starts_with('0');
  const char marker = decimal || digits.size() < 2 ? '\0' : static_cast<char>(std::tolower(digits[1]));
  const std::optional<uint64_t> value = marker == 'x'   ? parse_unsigned(digits.substr(2), 16)
                                        : marker == 'b' ? parse_unsigned(digits.substr(2), 2)
                                                        : parse_unsigned(digits, decimal ? 10 : 8);
  if (!value) throw Error(ErrorKind::Format, "'" + std::string(token.spelling) + "' is not an integer");

  // The first type that holds the value, in C's order.
  const bool is_unsigned = suffix.find_first_of("uU") != std::string_view::npos;
  const size_t longs = suffix.size() - is_unsigned;
  const bool may_be_narrow = longs == 0 || (longs == 1 && long_size == 4);
  if (may_be_narrow && !is_unsigned && *value <= INT32_MAX) {
    token.type = {4, true};
  } else if (may_be_narrow && (is_unsigned || !decimal) && *value <= UINT32_MAX) {
    token.type = {4, false};
  } else {
    token.type = {8, !is_unsigned && *value <= INT64_MAX};
  }
  token.kind = Token::Kind::Number;
  token.number = *value;
}

Token first_token(std::string_view text, uint8_t long_size) {
  if (text[0] == '"' || text[0] == '\'') return quoted_token(text);
  Token token;
  const size_t word_length =
      std::ranges::find_if(text, [](uint8_t c) { return !std::isalnum(c) && c != '_'; }) - text.begin();
  if (word_length != 0) {
    token.kind = Token::Kind::Word;
    token.spelling = text.substr(0, word_length);
    if (std::isdigit(static_cast<uint8_t>(text[0]))) read_number(token, long_size);
    return token;
  }
  constexpr std::string_view kPairs[] = {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
  token.kind = Token::Kind::Punctuation;
  token.spelling = text.substr(0, std::ranges::count(kPairs, text.substr(0, 2)) != 0 ? 2 : 1);
  return token;
}

}  // namespace

std::vector<Token> tokenize(std::string_view text, uint8_t long_size) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    if (static_cast<uint8_t>(text[0]) <= ' ') {
      text.remove_prefix(1);
    } else {
      tokens.push_back(first_token(text, long_size));
      text.remove_prefix(tokens.back().spelling.size());
    }
  }
  tokens.emplace_back();
  return tokens;
}

}  // namespace perfly::tracepoint
