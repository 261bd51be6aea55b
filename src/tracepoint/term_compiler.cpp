#include "tracepoint/term_compiler.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace perfly::tracepoint {
namespace {

[[noreturn]] void refuse_node(const Node& node) {
  switch (node.kind) {
    case Node::Kind::Name:
      throw Error(ErrorKind::Format, "it needs the value of " + node.text);
    case Node::Kind::Call:
      throw Error(ErrorKind::Format, "it calls " + node.text);
    case Node::Kind::Cast:
      throw Error(ErrorKind::Format, "it needs the type " + node.text);
    case Node::Kind::Opaque:
      throw Error(ErrorKind::Format, "it needs " + node.text);
    default:
      throw Error(ErrorKind::Format, "an argument does not suit its use");
  }
}

const Node& call_argument(const Node& call, size_t index) {
  if (index >= call.children.size()) throw Error(ErrorKind::Format, call.text + " has too few arguments");
  return call.children[index];
}

// Each __get_NAME has a twin __get_rel_NAME, and the field itself knows which it is.
bool is_getter(const Node& node, std::string_view name) {
  return node.kind == Node::Kind::Call && node.text.ends_with(name) &&
         (node.text == fmt::format("__get_{}", name) || node.text == fmt::format("__get_rel_{}", name));
}

// Arithmetic on such a pointer counts in elements.
bool is_typed_pointer_cast(const Node& node) {
  return node.kind == Node::Kind::Cast && node.text.ends_with('*') && !node.text.ends_with("void *");
}

}  // namespace

std::string safe_literal(std::string_view text) {
  std::string safe;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\n\t", start), text.size());
    safe.append(printable(text.substr(start, end - start))).append(text.substr(end, 1));
    start = end + 1;
  }
  return safe;
}

TermCompiler::Typed TermCompiler::integer(const Node& node) {
  const uint8_t long_size = format_.machine.long_size;
  switch (node.kind) {
    case Node::Kind::Number:
      return {add({.kind = Term::Kind::Constant, .number = node.number}), node.type};
    case Node::Kind::Field:
      return integer_field(field_of(node));
    case Node::Kind::Unary:
    case Node::Kind::Binary:
      return operation(node);
    case Node::Kind::Index:
      return element(node.children[0], integer(node.children[1]).term);
    case Node::Kind::Conditional: {
      const TermIndex condition = integer(node.children[0]).term;
      const Typed then = integer(node.children[1]);
      const Typed otherwise = integer(node.children[2]);
      const IntegerType type = common_type(then.type, otherwise.type);
      return {add({.kind = Term::Kind::Choice, .type = type, .a = condition, .b = then.term, .c = otherwise.term}),
              type};
    }
    case Node::Kind::Cast: {
      const Typed operand = integer(node.children[0]);
      const std::optional<IntegerType> type = integer_type_named(node.text, long_size);
      if (!type) refuse_node(node);
      if (type->size == 8 || *type == operand.type) return {operand.term, *type};
      return {add({.kind = Term::Kind::Convert, .type = *type, .a = operand.term}), *type};
    }
    default:
      if (!is_getter(node, "dynamic_array_len")) refuse_node(node);
      return {add({.kind = Term::Kind::Length, .a = content(field_of(call_argument(node, 0))).term}), {4, false}};
  }
}

TermCompiler::Typed TermCompiler::integer_field(const Field& field) {
  if (!field.is_integer()) throw Error(ErrorKind::Format, "it uses the array " + field.name + " as a number");
  program_.least_size = std::max(program_.least_size, uint64_t{field.offset} + field.size);
  const IntegerType type{field.element_size, field.is_signed};
  return {add({.kind = Term::Kind::Load, .type = type, .number = field.offset}), type};
}

TermCompiler::Typed TermCompiler::operation(const Node& node) {
  if (node.op == Operator::Dereference) return pointee(node.children[0]);
  if (node.op == Operator::AddressOf) refuse_node(node);
  const bool is_binary = node.kind == Node::Kind::Binary;
  const Typed left = integer(node.children[0]);
  const Typed right = is_binary ? integer(node.children[1]) : left;
  for (const Node& operand : node.children) {
    if (is_typed_pointer_cast(operand) && (node.op == Operator::Add || node.op == Operator::Subtract)) {
      refuse_node(operand);
    }
  }
  const IntegerType type = working_type(node.op, left.type, right.type);
  const Term::Kind kind = is_binary ? Term::Kind::Binary : Term::Kind::Unary;
  return {add({.kind = kind, .op = node.op, .type = type, .a = left.term, .b = right.term}),
          result_type(node.op, type)};
}

TermCompiler::Typed TermCompiler::pointee(const Node& node) { return element(node, add({})); }

TermCompiler::Typed TermCompiler::element(const Node& array, TermIndex index) {
  const Typed elements = bytes(array);
  return {add({.kind = Term::Kind::Element, .type = elements.type, .a = elements.term, .b = index}), elements.type};
}

bool TermCompiler::is_bytes(const Node& node) const {
  switch (node.kind) {
    case Node::Kind::Field:
      return !field_of(node).is_integer();
    case Node::Kind::Cast:
      return is_bytes(node.children[0]);
    case Node::Kind::Unary:
      return node.op == Operator::AddressOf;
    case Node::Kind::Binary:
      return node.op == Operator::Add && is_bytes(node.children[0]);
    default:
      return is_getter(node, "str") || is_getter(node, "dynamic_array") || is_getter(node, "sockaddr");
  }
}

TermCompiler::Typed TermCompiler::bytes(const Node& node) {
  if (!is_bytes(node)) refuse_node(node);
  if (node.kind == Node::Kind::Field) return content(field_of(node));
  if (node.kind == Node::Kind::Call) return content(field_of(call_argument(node, 0)));
  if (node.kind == Node::Kind::Cast) {
    const TermIndex term = bytes(node.children[0]).term;
    const std::string_view target = std::string_view(node.text).substr(0, node.text.size() - 1);
    return {term, integer_type_named(target, format_.machine.long_size).value_or(IntegerType{1, false})};
  }
  const Node& place = node.kind == Node::Kind::Unary ? node.children[0] : node;
  if (place.kind == Node::Kind::Field) return content(field_of(place));
  if (place.kind != Node::Kind::Index && place.op != Operator::Add) refuse_node(place);
  const Typed array = bytes(place.children[0]);
  const TermIndex index = integer(place.children[1]).term;
  return {add({.kind = Term::Kind::Suffix, .a = array.term, .b = index, .number = array.type.size}), array.type};
}

TermIndex TermCompiler::text(const Node& node, bool may_lack_names) {
  if (node.kind == Node::Kind::String) return add({.kind = Term::Kind::Literal, .number = add_string(node.text)});
  if (node.kind == Node::Kind::Number && node.number == 0) {
    return add({.kind = Term::Kind::Literal, .number = add_string("(null)")});
  }
  if (node.kind == Node::Kind::Conditional) {
    const Node& test = node.children[0];
    // An array's address is never null.
    if (is_bytes(test)) return text(node.children[1], may_lack_names);
    const TermIndex condition = integer(test).term;
    const TermIndex then = text(node.children[1], may_lack_names);
    return add(
        {.kind = Term::Kind::TextChoice, .a = condition, .b = then, .c = text(node.children[2], may_lack_names)});
  }
  if (is_bytes(node)) return add({.kind = Term::Kind::CString, .a = bytes(node).term});
  if (node.kind == Node::Kind::Call) return helper_text(node, may_lack_names);
  if (node.kind == Node::Kind::Cast && node.text.ends_with('*')) return text(node.children[0], may_lack_names);
  return add({.kind = Term::Kind::KernelString, .a = integer(node).term});
}

TermIndex TermCompiler::helper_text(const Node& call, bool may_lack_names) {
  const std::string& name = call.text;
  if (name == "__print_flags" || name == "__print_flags_u64")
    return table_text(call, Term::Kind::Flags, may_lack_names);
  if (name == "__print_symbolic" || name == "__print_symbolic_u64") {
    return table_text(call, Term::Kind::Symbolic, may_lack_names);
  }
  Term term;
  if (name == "__print_hex" || name == "__print_hex_str") {
    term.kind = Term::Kind::HexDump;
    term.a = bytes(call_argument(call, 0)).term;
    term.b = integer(call_argument(call, 1)).term;
    term.number = add_string(name == "__print_hex" ? " " : "");
  } else if (name == "__print_array") {
    term.kind = Term::Kind::Numbers;
    term.a = bytes(call_argument(call, 0)).term;
    term.b = integer(call_argument(call, 1)).term;
    term.type = element_type(call_argument(call, 2));
  } else if (name == "__print_dynamic_array") {
    term.kind = Term::Kind::Braced;
    term.a = content(field_of(call_argument(call, 0))).term;
    term.type = element_type(call_argument(call, 1));
  } else if (is_getter(call, "bitmask") || is_getter(call, "cpumask")) {
    term.kind = is_getter(call, "bitmask") ? Term::Kind::BitMask : Term::Kind::BitList;
    term.a = content(field_of(call_argument(call, 0))).term;
    term.type = {format_.machine.long_size, false};
  } else {
    refuse_node(call);
  }
  return add(term);
}

TermIndex TermCompiler::table_text(const Node& call, Term::Kind kind, bool may_lack_names) {
  // The kernel's helpers take the value and the table's keys as unsigned long.
  const IntegerType key_type{call.text.ends_with("_u64") ? uint8_t{8} : format_.machine.long_size, false};
  NameTable table;
  if (kind == Term::Kind::Flags) {
    const Node& separator = call_argument(call, 1);
    if (separator.kind != Node::Kind::String && separator.kind != Node::Kind::Number) refuse_node(separator);
    table.separator = safe_literal(separator.text);
  }
  for (const Node& entry : std::span(call.children).subspan(std::min<size_t>(call.children.size(), 2))) {
    if (entry.kind != Node::Kind::List) refuse_node(entry);
  }
  if (kind == Term::Kind::Symbolic && call.children.size() > 1 && call.children[1].kind != Node::Kind::List) {
    refuse_node(call.children[1]);
  }
  for (const NamedValue& entry : name_table(call)) {
    if (entry.value) {
      table.entries.push_back({key_type.wrap(*entry.value), safe_literal(entry.name)});
    } else if (may_lack_names) {
      program_.lacks_names = true;
    } else {
      throw Error(ErrorKind::Format, "it needs the value of the enum for " + entry.name);
    }
  }
  const TermIndex value = integer(call_argument(call, 0)).term;
  program_.tables.push_back(std::move(table));
  return add({.kind = kind, .type = key_type, .a = value, .number = program_.tables.size() - 1});
}

IntegerType TermCompiler::element_type(const Node& size) const {
  if (size.kind != Node::Kind::Number || !std::has_single_bit(size.number) || size.number > 8) refuse_node(size);
  return {static_cast<uint8_t>(size.number), false};
}

const Field& TermCompiler::field_of(const Node& node) const {
  if (node.kind != Node::Kind::Field && node.kind != Node::Kind::Name) refuse_node(node);
  // A dynamic array may share its name with a plain field.
  for (const Field& field : format_.fields) {
    if (field.name == node.text && (field.placement == Placement::Fixed) == (node.kind == Node::Kind::Field))
      return field;
  }
  const Field* field = format_.field(node.text);
  if (!field) throw Error(ErrorKind::Format, "it uses the field " + node.text + ", which the event lacks");
  return *field;
}

TermCompiler::Typed TermCompiler::content(const Field& field) {
  return {add({.kind = Term::Kind::Content, .field = &field}), {field.element_size, field.is_signed}};
}

uint64_t TermCompiler::add_string(std::string_view string) {
  program_.strings.push_back(safe_literal(string));
  return program_.strings.size() - 1;
}

TermIndex TermCompiler::add(const Term& term) {
  program_.terms.push_back(term);
  return program_.terms.size() - 1;
}

}  // namespace perfly::tracepoint
