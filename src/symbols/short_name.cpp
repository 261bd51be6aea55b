#include "symbols/short_name.h"

#include <array>
#include <cctype>

namespace perfly::symbols {
namespace {

constexpr size_t kNoEnd = std::string_view::npos;

bool is_identifier_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The length of the operator name at `at`, such as "operator<<" or "operator new[]", or 0.
size_t operator_length(std::string_view name, size_t at) {
  constexpr std::string_view kKeyword = "operator";
  // Longer spellings come before their beginnings.
  static constexpr std::array<std::string_view, 16> kSpellings = {
      "()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">", " new[]", " delete[]", "\"\" "};
  if (!name.substr(at).starts_with(kKeyword) || (at > 0 && is_identifier_character(name[at - 1]))) return 0;
  const std::string_view rest = name.substr(at + kKeyword.size());
  for (const std::string_view spelling : kSpellings) {
    if (rest.starts_with(spelling)) return kKeyword.size() + spelling.size();
  }
  // A conversion: its type runs to the parameter list, spaces and all.
  return rest.starts_with(' ') ? kKeyword.size() + std::min(rest.find_first_of("(<"), rest.size()) : 0;
}

// Just past the bracket that closes the one at `open`. Within parentheses, '<' and '>' may be comparisons.
size_t end_of_group(std::string_view name, size_t open) {
  int round = 0;
  int angle = 0;
  for (size_t at = open; at < name.size(); ++at) {
    const char c = name[at];
    if (const size_t length = c == 'o' ? operator_length(name, at) : 0) {
      at += length - 1;
      continue;
    }
    if (c == '(' || c == '[' || c == '{') ++round;
    if (c == ')' || c == ']' || c == '}') --round;
    if (round == 0 && c == '<') ++angle;
    if (round == 0 && c == '>' && name[at - 1] != '-') --angle;
    if (round == 0 && angle == 0) return at + 1;
  }
  return kNoEnd;
}

size_t skip_qualifiers(std::string_view name, size_t at) {
  for (const std::string_view qualifier : {" const", " volatile", " &&", " &"}) {
    if (name.substr(at).starts_with(qualifier)) at += qualifier.size();
  }
  return at;
}

// Only what a demangler makes is shortened: "JS:*run file.js:3" and Go's "main.(*T).Run" stay as they are.
bool has_structure(std::string_view name) {
  if (name.find("::") != kNoEnd) return name.find('/') == kNoEnd || name.find("operator/") != kNoEnd;
  const size_t open = name.find('(');
  if (open == kNoEnd || open == 0 || name.find(':') != kNoEnd) return false;
  return name.starts_with("decltype ") || (name[open - 1] != ' ' && name[open - 1] != '.');
}

}  // namespace

std::string short_name(std::string_view name) {
  if (!has_structure(name)) return std::string(name);
  std::string out;
  size_t last_word = 0;  // where in `out` the word after the last space begins
  bool is_template = false;
  for (size_t at = 0; at < name.size();) {
    const char c = name[at];
    if (const size_t length = operator_length(name, at)) {
      out += name.substr(at, length);
      at += length;
      if (name.substr(at).starts_with(" <")) out += name[at++];
    } else if (c == '(' || c == '<' || c == '[' || c == '{') {
      const size_t end = end_of_group(name, at);
      if (end == kNoEnd) return std::string(name);
      const std::string_view group = name.substr(at, end - at);
      const bool starts_component = out.size() == last_word || out.ends_with("::");
      at = end;
      const bool is_rust_type = c == '<' && starts_component && (out.empty() || group.starts_with("<impl "));
      if (c == '(' && group != "(anonymous namespace)") {
        // Only templates carry a return type, so other leading words mean something: "virtual thunk to".
        if (is_template && out.ends_with('>')) out.erase(0, last_word), last_word = 0;
        at = skip_qualifiers(name, at);

      } else if (c == '<' && !is_rust_type) {
        out += "<…>";
        is_template = true;
      } else if (group.starts_with("{lambda(")) {
        out += "{lambda";
        out += group.substr(group.rfind(')') + 1);
      } else if (!group.starts_with("[abi:")) {
        out += group;
      }
    } else {
      out += c;
      if (c == ' ') last_word = out.size();
      ++at;
    }
  }
  return out.empty() ? std::string(name) : out;
}

}  // namespace perfly::symbols
