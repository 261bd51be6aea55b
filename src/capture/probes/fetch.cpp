#include "capture/probes/fetch.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/text.h"

namespace perfly::capture {
namespace {

using TypeKind = VariableType::Kind;
using StepKind = ProbeArgument::Step::Kind;

constexpr int kMostNestedRecords = 16;

std::optional<TypeMember> find_member(const VariableType& record, const std::string& name,
                                      std::vector<std::string>& seen, int depth = 0) {
  if (record.kind != TypeKind::Record || depth > kMostNestedRecords) return std::nullopt;
  const std::vector<TypeMember> members = record.members();
  for (const TypeMember& member : members) {
    if (member.name == name) return member;
    seen.push_back(member.name);
  }
  for (const TypeMember& member : members) {
    auto inner = member.name.empty() ? find_member(member.type, name, seen, depth + 1) : std::nullopt;
    if (!inner) continue;
    inner->bit_offset += member.bit_offset;
    return inner;
  }
  return std::nullopt;
}

// Follows an argument's steps from its variable. What it has reached is `bit_offset_` bits into what `place_` holds.
class FetchWalk {
 public:
  FetchWalk(const ProbeArgument& argument, const Variable& variable)
      : argument_(argument), type_(variable.type), place_(variable.place), pieces_(variable.pieces) {
    for (const ProbeArgument::Step& step : argument.steps) {
      // A C++ reference or Rust's is a pointer that is written with a dot.
      if (type_.kind == TypeKind::Pointer) follow_pointer(step.kind == StepKind::Element);
      step.kind == StepKind::Element ? enter_element(step.index) : enter_member(step.member);
    }
  }

  Fetch finish(bool like_perf) {
    const std::string& cast = argument_.type;
    if (cast == "string" || cast == "ustring") {
      if (type_.kind == TypeKind::Record || type_.kind == TypeKind::Float || (type_.target && type_.target().size > 1))
        refuse("is no string: its type is " + type_.name);
      if (type_.kind != TypeKind::Array) follow_pointer(false);
      settle();
      if (!is_in_memory()) refuse("is not in memory");
      return {{}, value_text(), cast};
    }
    const bool is_whole_type = cast.size() > 1;
    if (!is_whole_type && (type_.size > 8 || !std::has_single_bit(type_.size)))
      refuse(type_.kind == TypeKind::Void ? "has no value"
                                          : "is too large for a field; name a member or an element of " + type_.name);
    settle();
    if (type_.kind == TypeKind::Float && cast.empty() && !like_perf)
      refuse("is a floating-point number, which a field cannot be; with :x it shows its bits");
    if (bit_count_ != 0 || bit_offset_ != 0) return {{}, value_text(), bit_field_type()};
    const char style = type_.is_signed ? 's' : like_perf || type_.kind != TypeKind::Integer ? 'x' : 'u';
    return {
        {}, value_text(), is_whole_type ? cast : fmt::format("{}{}", cast.empty() ? style : cast[0], 8 * type_.size)};
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    throw Error(ErrorKind::Usage, fmt::format("'{}' {}", argument_.text, why));
  }

  bool is_in_memory() const { return !place_.loads.empty() || place_.base.starts_with('@'); }

  // Chooses the piece, and moves whole bytes of the offset into the last load.
  void settle() {
    for (const Variable::Piece& piece : std::exchange(pieces_, {})) {
      place_ = {.why_not = "is split between registers; name a member"};
      if (bit_offset_ < static_cast<int64_t>(8 * piece.size)) {
        if (bit_offset_ + (bit_count_ != 0 ? bit_count_ : 8 * type_.size) <= 8 * piece.size) place_ = piece.place;
        break;
      }
      bit_offset_ -= static_cast<int64_t>(8 * piece.size);
    }
    if (place_.base.empty()) refuse(place_.why_not);
    if (!is_in_memory()) {
      if (bit_offset_ < 0 || bit_offset_ >= 64) refuse("lies outside its register");
      return;
    }
    const int64_t unit = bit_count_ != 0 ? static_cast<int64_t>(type_.size) : 1;
    const int64_t bytes = bit_offset_ / (8 * unit) * unit;
    bit_offset_ -= 8 * bytes;
    if (!place_.loads.empty()) {
      place_.loads.back() += bytes;
    } else if (place_.base.starts_with("@+")) {
      place_.base = fmt::format("@+{:#x}", *parse_unsigned(std::string_view(place_.base).substr(2), 0) + bytes);
    } else {
      symbol_offset_ += bytes;
    }
  }

  void follow_pointer(bool as_array) {
    settle();
    if (bit_offset_ != 0) refuse("goes through a pointer in part of a register");
    place_.loads.push_back(0);
    type_.kind = TypeKind::Array;
    if (!as_array) type_ = type_.target ? type_.target() : VariableType();
  }

  void enter_element(int64_t index) {
    if (type_.kind != TypeKind::Array) refuse("is no array: the type is " + type_.name);
    type_ = type_.target();
    bit_offset_ += 8 * index * static_cast<int64_t>(type_.size);
  }

  void enter_member(const std::string& name) {
    std::vector<std::string> names;
    const std::optional<TypeMember> member = find_member(type_, name, names);
    if (!member)
      refuse(fmt::format("cannot be read: {} has no member '{}'{}", type_.name, name, suggestion(name, names)));
    type_ = member->type;
    bit_offset_ += static_cast<int64_t>(member->bit_offset);
    bit_count_ = member->bit_count;
  }

  std::string bit_field_type() const {
    const uint64_t bits = bit_count_ != 0 ? bit_count_ : 8 * type_.size, whole = is_in_memory() ? 8 * type_.size : 64;
    // The kernel would show -1 as a large number.
    if (type_.is_signed && argument_.type.empty()) refuse("is signed and only part of a word; add :u for its bits");
    if (bit_offset_ + bits > whole) refuse("lies across two words");
    return fmt::format("b{}@{}/{}", bits, bit_offset_, whole);
  }

  std::string value_text() const {
    std::string text = symbol_offset_ != 0 ? fmt::format("{}{:+}", place_.base, symbol_offset_) : place_.base;
    for (const int64_t& offset : place_.loads) {
      const bool is_users = argument_.in_user_memory && &offset == &place_.loads.back();
      text = fmt::format("{}{}{}({})", offset < 0 ? '-' : '+', is_users ? "u" : "", std::abs(offset), text);
    }
    return text;
  }

  const ProbeArgument& argument_;
  VariableType type_;
  VariablePlace place_;
  std::vector<Variable::Piece> pieces_;
  int64_t bit_offset_ = 0;
  uint32_t bit_count_ = 0;
  int64_t symbol_offset_ = 0;
};

std::string field_name_of(const ProbeArgument& argument, bool like_perf) {
  if (!argument.name.empty()) return argument.name;
  const auto last = std::find_if(argument.steps.rbegin(), argument.steps.rend(),
                                 [](const auto& step) { return step.kind != StepKind::Element; });
  const std::string name = last != argument.steps.rend()    ? last->member
                           : argument.variable == "$retval" ? "ret"
                                                            : argument.variable;
  return as_identifier(like_perf && !argument.type.empty() && last == argument.steps.rend() ? name + "_" + argument.type
                                                                                            : name);
}

}  // namespace

Fetch fetch_of(const ProbeArgument& argument, const Variable& variable, bool like_perf) {
  Fetch fetch = FetchWalk(argument, variable).finish(like_perf);
  fetch.name = field_name_of(argument, like_perf);
  return fetch;
}

std::string dwarf_register(Arch arch, uint64_t number) {
  constexpr const char* kOf64[] = {"%ax", "%dx", "%cx", "%bx", "%si", "%di", "%bp", "%sp"};
  constexpr const char* kOf32[] = {"%ax", "%cx", "%dx", "%bx", "%sp", "%bp", "%si", "%di"};
  if (arch == Arch::X86_64 && number < 16) return number < 8 ? kOf64[number] : fmt::format("%r{}", number);
  if (arch == Arch::I386 && number < 8) return kOf32[number];
  if (arch == Arch::Arm64 && number < 32) return number == 31 ? "%sp" : fmt::format("%x{}", number);
  return {};
}

VariablePlace place_of_argument(Arch arch, size_t position) {
  constexpr const char* kOf64[] = {"%di", "%si", "%dx", "%cx", "%r8", "%r9"};
  const auto words = static_cast<int64_t>(position);
  if (arch == Arch::X86_64)
    return position < 6 ? VariablePlace{kOf64[position]} : VariablePlace{"%sp", {8 * (words - 5)}};
  if (arch == Arch::Arm64)
    return position < 8 ? VariablePlace{dwarf_register(arch, position)} : VariablePlace{"%sp", {8 * (words - 8)}};
  return {.why_not = "has no known place on this architecture"};
}

std::string result_register(Arch arch) { return dwarf_register(arch, 0); }

}  // namespace perfly::capture
