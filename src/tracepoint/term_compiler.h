// Turns the nodes of a print tree into a program's terms. Each method throws a Format error for a node that cannot
// be evaluated from a sample alone.
#pragma once

#include "tracepoint/print_tree.h"
#include "tracepoint/program.h"

namespace perfly::tracepoint {

class TermCompiler {
 public:
  // A term, with the type of its value or of its elements.
  struct Typed {
    TermIndex term;
    IntegerType type;
  };

  TermCompiler(const Format& format, Program& program) : format_(format), program_(program) {}

  Typed integer(const Node& node);
  Typed bytes(const Node& node);
  // `may_lack_names` allows a table of enums that were never expanded.
  TermIndex text(const Node& node, bool may_lack_names);
  // The integer that a pointer argument points to.
  Typed pointee(const Node& node);

 private:
  Typed integer_field(const Field& field);
  Typed operation(const Node& node);
  Typed element(const Node& array, TermIndex index);
  TermIndex helper_text(const Node& call, bool may_lack_names);
  TermIndex table_text(const Node& call, Term::Kind kind, bool may_lack_names);
  IntegerType element_type(const Node& size) const;
  bool is_bytes(const Node& node) const;
  const Field& field_of(const Node& node) const;
  Typed content(const Field& field);
  uint64_t add_string(std::string_view string);
  TermIndex add(const Term& term);

  const Format& format_;
  Program& program_;
};

// Control characters other than line ends and tabs are written as \xNN.
std::string safe_literal(std::string_view text);

}  // namespace perfly::tracepoint
