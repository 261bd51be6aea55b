#include "capture/probes/probe_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace perfly::capture {
namespace {

constexpr size_t kLongestProbe = 4000;  // the kernel takes lines of 4 KiB
constexpr size_t kLongestProbeName = 63;

[[noreturn]] void refuse_probe_text(std::string_view text, std::string_view why) {
  throw Error(ErrorKind::Usage, fmt::format("'{}' {}", printable(text), why));
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

void check_one_line(std::string_view text) {
  if (text.size() > kLongestProbe)
    refuse_probe_text(text.substr(0, 40), fmt::format("goes on for over {} bytes", kLongestProbe));
  if (std::ranges::any_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; }))
    refuse_probe_text(text, "has a line break or another control character; a probe is one line");
}

std::string checked_name(std::string_view name) {
  if (name.empty() || name != as_identifier(name))
    refuse_probe_text(name, "is no name: use up to 63 letters, digits and underscores, and no digit first");
  return std::string(name);
}

std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) plain += text[at] == '\\' && at + 1 < text.size() ? text[++at] : text[at];
  return plain;
}

std::string_view take_word(std::string_view& rest) {
  const std::string_view word(
      rest.begin(), std::find_if_not(rest.begin() + (rest.starts_with('$') ? 1 : 0), rest.end(), is_word_character));
  rest.remove_prefix(word.size());
  return word;
}

void parse_steps(std::string_view rest, ProbeArgument& argument) {
  using Kind = ProbeArgument::Step::Kind;
  while (!rest.empty()) {
    if (rest.starts_with('[')) {
      const size_t close = rest.find(']');
      const auto index = close == std::string_view::npos ? std::nullopt : parse_signed(rest.substr(1, close - 1));
      if (!index || *index != static_cast<int32_t>(*index))
        refuse_probe_text(argument.text, "needs a number between [ and ]");
      argument.steps.push_back({Kind::Element, {}, *index});
      rest.remove_prefix(close + 1);
      continue;
    }
    const size_t mark = rest.starts_with("->") ? 2 : rest.starts_with('.') ? 1 : 0;
    rest.remove_prefix(mark);
    const std::string_view member = take_word(rest);
    if (mark == 0 || member.empty()) refuse_probe_text(argument.text, "is no variable, member or element");
    argument.steps.push_back({mark == 2 ? Kind::MemberThroughPointer : Kind::Member, std::string(member)});
  }
}

ProbeArgument parse_argument(std::string_view text) {
  if (!std::ranges::all_of(text, [](char c) {
        return is_word_character(c) || std::string_view("=+-%@$\\():./[]>").find(c) != std::string_view::npos;
      }))
    refuse_probe_text(text, "has a character that no argument of a probe has");
  ProbeArgument argument;
  if (const size_t equals = text.find('='); equals != std::string_view::npos) {
    argument.name = checked_name(text.substr(0, equals));
    text.remove_prefix(equals + 1);
  }
  argument.text = text;
  if (text.empty()) refuse_probe_text(argument.name + "=", "lacks a value");
  argument.in_user_memory = text.ends_with("@user");
  if (argument.in_user_memory) text.remove_suffix(5);
  if (const size_t colon = text.find(':'); colon != std::string_view::npos) {
    argument.type = text.substr(colon + 1);
    text = text.substr(0, colon);
  }
  const std::string_view word = take_word(text);
  if (word.starts_with("$comm") || word.starts_with("$stack") || (word.empty() && !text.empty())) return argument;
  if (word.empty() || std::isdigit(static_cast<unsigned char>(word[0])) != 0)
    refuse_probe_text(argument.text, "is no variable");
  argument.variable = word;
  parse_steps(text, argument);
  return argument;
}

void parse_place_suffix(std::string_view whole, std::string_view suffix, ProbePlace& place) {
  if (suffix.empty()) return;
  const std::string_view value = suffix.substr(1);
  const auto number = parse_unsigned(value, 0);
  if (suffix == "%return") {
    place.on_return = true;
  } else if (suffix[0] == ';' && !value.empty()) {
    place.pattern = value;
  } else if (suffix[0] == ':' && number && *number <= INT32_MAX / 2) {
    place.line = static_cast<int>(*number);
  } else if (suffix[0] == '+' && number && *number <= UINT32_MAX) {
    place.offset = *number;
  } else {
    refuse_probe_text(whole, "may end with one of :LINE, +OFFSET, %return and ;PATTERN");
  }
}

}  // namespace

size_t end_of_probe_word(std::string_view text, std::string_view stops) {
  constexpr std::string_view kOperator = "operator";
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with('\\') || rest.starts_with("::") || rest.starts_with("->")) {
      ++at;
    } else if (rest.starts_with(kOperator) && (at == 0 || !is_word_character(text[at - 1]))) {
      const std::string_view after = rest.substr(kOperator.size());
      const bool is_allocation = after.starts_with(" new") || after.starts_with(" delete");
      at += kOperator.size() - 1 + (is_allocation ? 1 : std::min(after.find_first_not_of("<>=+-!&|^/"), after.size()));
    } else if (depth == 0 && stops.find(rest[0]) != std::string_view::npos) {
      return at;
    } else {
      depth += rest[0] == '(' || rest[0] == '<' || rest[0] == '{' ? 1 : 0;
      depth -= depth > 0 && (rest[0] == ')' || rest[0] == '>' || rest[0] == '}') ? 1 : 0;
    }
  }
  return text.size();
}

std::string as_identifier(std::string_view text) {
  std::string name;
  for (const char c : text) {
    if (is_word_character(c)) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (!text.empty() && !is_word_character(text.back()) && name.ends_with('_')) name.pop_back();
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0) name.insert(0, "_");
  return name.substr(0, kLongestProbeName);
}

ProbePlace parse_probe_place(std::string_view text) {
  check_one_line(text);
  ProbePlace place;
  const size_t colon = text.find(':');
  if (text.starts_with('%') || (text.starts_with("sdt_") && colon != std::string_view::npos)) {
    place.is_static = true;
    place.function = text.substr(colon != std::string_view::npos ? colon + 1 : 1);
    std::string_view provider = colon != std::string_view::npos ? text.substr(0, colon) : "*";
    for (const std::string_view prefix : {"%", "sdt_"})
      provider.remove_prefix(provider.starts_with(prefix) ? prefix.size() : 0);
    place.provider = provider;
    return place;
  }
  std::string_view rest = text;
  const auto take = [&rest] {
    const std::string_view word = rest.substr(0, end_of_probe_word(rest, "@:+%;"));
    rest.remove_prefix(word.size());
    return unescaped(word);
  };
  place.function = take();
  if (rest.starts_with('@')) {
    rest.remove_prefix(1);
    place.file = take();
  }
  place.never_throws = rest.starts_with(kNeverThrowsMark);
  if (place.never_throws) rest.remove_prefix(kNeverThrowsMark.size());
  parse_place_suffix(text, rest, place);
  if (place.file.empty() && place.needs_lines() && place.function.find('.') != std::string::npos)
    std::swap(place.file, place.function);
  if (place.function.empty() && (place.file.empty() || (!place.line && place.pattern.empty())))
    refuse_probe_text(text, "names no function, and no line of a file");
  return place;
}

std::vector<ProbeArgument> parse_probe_arguments(std::string_view text) {
  check_one_line(text);
  std::string spaced(text);
  std::ranges::replace(spaced, '\t', ' ');
  std::vector<ProbeArgument> arguments;
  for (const std::string_view word : split(spaced, ' ')) arguments.push_back(parse_argument(word));
  return arguments;
}

ProbeRequest parse_probe(std::string_view text) {
  text = trim(text);
  check_one_line(text);
  ProbeRequest request;
  std::string_view place = text.substr(0, end_of_probe_word(text, " \t"));
  request.arguments = parse_probe_arguments(text.substr(place.size()));
  if (const size_t equals = end_of_probe_word(place, "=;"); equals < place.size() && place[equals] == '=') {
    const std::string_view names = place.substr(0, equals);
    const size_t colon = names.find(':');
    if (colon != std::string_view::npos) request.group = checked_name(names.substr(0, colon));
    request.event = checked_name(names.substr(colon + 1));
    place.remove_prefix(equals + 1);
  }
  request.place_text = place;
  request.place = parse_probe_place(place);
  return request;
}

}  // namespace perfly::capture
