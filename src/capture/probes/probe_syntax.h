// perf's syntax for a probe, split into its parts without asking what the names mean.
//
//   probe    = [[GROUP ":"] EVENT "="] place {" " argument}
//   place    = FUNCTION ["@" FILE] ["%noexcept"] [":" LINE | "+" OFFSET | "%return" | ";" PATTERN]
//            | FILE (":" LINE | ";" PATTERN) | ["%"] "sdt_" PROVIDER ":" NAME | "%" NAME
//   argument = [NAME "="] (VARIABLE {"->" MEMBER | "." MEMBER | "[" INDEX "]"} | KERNELS_OWN) [":" TYPE] ["@user"]
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfly::capture {

struct ProbeArgument {
  struct Step {
    enum class Kind { Member, MemberThroughPointer, Element };
    Kind kind;
    std::string member;
    int64_t index = 0;
  };

  std::string text;      // as it was written, without NAME=
  std::string name;      // may be empty
  std::string variable;  // or $retval, $params, $vars, $frame or $argN; empty for what the kernel reads by itself
  std::vector<Step> steps;
  std::string type;
  bool in_user_memory = false;
};

inline constexpr std::string_view kNeverThrowsMark = "%noexcept";

struct ProbePlace {
  std::string function;  // may have wildcards; or a number
  std::string file;
  std::optional<int> line;  // counted from the function's first, if there is a function
  std::string pattern;
  uint64_t offset = 0;
  bool on_return = false;
  bool is_static = false;  // then `function` is the probe's name
  std::string provider;
  bool never_throws = false;  // the user's word that no exception passes the function

  bool needs_lines() const { return !file.empty() || line || !pattern.empty(); }
};

struct ProbeRequest {
  std::string group, event;  // empty for the usual ones
  std::string place_text;
  ProbePlace place;
  std::vector<ProbeArgument> arguments;
};

// Each throws a Usage error. No part holds a character that could end or comment out a line for the kernel.
ProbeRequest parse_probe(std::string_view text);
ProbePlace parse_probe_place(std::string_view text);
std::vector<ProbeArgument> parse_probe_arguments(std::string_view text);

// Where a place or a C++ or Rust name ends: at the first of `stops` outside brackets, "::" and escapes.
size_t end_of_probe_word(std::string_view text, std::string_view stops);
// Letters, digits and underscores in place of the rest, as the kernel wants the names of events and fields.
std::string as_identifier(std::string_view text);

}  // namespace perfly::capture
