// A print format after compilation: names are resolved to offsets, types are settled, and nothing is left that
// could not be evaluated. Steps write the text; the terms that they refer to compute it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tracepoint/c_operators.h"
#include "tracepoint/conversion.h"
#include "tracepoint/format.h"

namespace perfly::tracepoint {

using TermIndex = uint32_t;
inline constexpr TermIndex kNoTerm = UINT32_MAX;

struct Term {
  enum class Kind : uint8_t {
    // Integers.
    Constant,  // `number`
    Load,      // from the offset `number`
    Unary,
    Binary,
    Convert,
    Choice,   // a ? b : c
    Element,  // number b of the bytes a
    Length,   // of the bytes a
    // Bytes of the sample.
    Content,  // of `field`
    Suffix,   // of the bytes a, from byte b × `number`
    // Text.
    Literal,       // strings[`number`]
    CString,       // in the bytes a
    KernelString,  // at the address a
    TextChoice,
    Flags,     // the bits of a, by tables[`number`]
    Symbolic,  // the value a, by tables[`number`]
    HexDump,   // b of the bytes a, separated by strings[`number`]
    Numbers,   // b elements of `type` in the bytes a
    Braced,    // all elements of `type` in the bytes a
    BitMask,   // of the bytes a
    BitList,
  };

  Kind kind = Kind::Constant;
  Operator op = Operator::None;
  IntegerType type;  // an operator's working type; otherwise that of the result, or of an element
  TermIndex a = kNoTerm;
  TermIndex b = kNoTerm;
  TermIndex c = kNoTerm;
  uint64_t number = 0;
  const Field* field = nullptr;
};

struct NameTable {
  struct Entry {
    uint64_t value;
    std::string name;
  };
  std::vector<Entry> entries;
  std::string separator;
};

struct Step {
  enum class Kind : uint8_t {
    End,
    // Shortcuts for what most formats consist of.
    FieldDecimal,  // an integer field that the conversion does not narrow
    FieldString,   // a character array of fixed size
    SignedDecimal,
    UnsignedDecimal,
    Hexadecimal,
    Text,
    // Any conversion, with any flags and width.
    General,
  };
  enum class Style : uint8_t { Integer, Character, Text, Pointer, Symbol, SymbolAndOffset, Pointee, Bitmap };

  // The literal is copied in whole blocks, so `literal` is padded beyond its length.
  static constexpr size_t kLiteralBlock = 16;

  Kind kind = Kind::End;
  Style style = Style::Integer;
  uint32_t literal_length = 0;
  TermIndex argument = kNoTerm;
  uint32_t offset = 0;  // of the field, for the two kinds that have one
  uint32_t size = 0;
  bool is_signed = false;
  TermIndex width = kNoTerm;
  TermIndex precision = kNoTerm;
  Conversion conversion;
  std::string literal;
  std::string form;  // the letters after %p
};

struct Program {
  std::vector<Step> steps;
  std::vector<Term> terms;
  std::vector<NameTable> tables;
  std::vector<std::string> strings;
  uint64_t least_size = 0;   // of a sample, for every Load to lie within it
  bool lacks_names = false;  // a table has enums that were never expanded, so their values print as numbers
};

// The program refers to the format's fields. Throws a Format error that says why there can be none.
Program compile_print_format(const Format& format);

}  // namespace perfly::tracepoint
