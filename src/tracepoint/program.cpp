#include "tracepoint/program.h"

#include "base/error.h"
#include "tracepoint/pointee_text.h"
#include "tracepoint/term_compiler.h"

namespace perfly::tracepoint {
namespace {

void compile_pointer(Step& step, const Node& argument, TermCompiler& compiler) {
  const std::string& form = step.form;
  if (is_pointee_form(form) || form == "b" || form == "bl") {
    step.style = form[0] == 'b' ? Step::Style::Bitmap : Step::Style::Pointee;
    step.argument = compiler.bytes(argument).term;
  } else if (form.starts_with('a')) {
    const TermCompiler::Typed address = compiler.pointee(argument);
    step.argument = address.term;
    step.conversion = {.letter = 'x', .size = address.type.size, .precision = address.type.size * 2};
    step.literal += "0x";
  } else {
    if (form.empty() || form == "K" || form == "x" || form == "e") {
      step.style = Step::Style::Pointer;
    } else if (form == "s" || form == "f") {
      step.style = Step::Style::Symbol;
    } else if (form == "S" || form == "F" || form == "B" || form == "SR") {
      step.style = Step::Style::SymbolAndOffset;
    } else {
      throw Error(ErrorKind::Format, "it has the conversion %p" + form);
    }
    step.argument = compiler.integer(argument).term;
  }
}

void compile_argument(Step& step, const Node& argument, TermCompiler& compiler) {
  if (step.conversion.letter == 'p') {
    compile_pointer(step, argument, compiler);
  } else if (step.conversion.letter == 's') {
    step.style = Step::Style::Text;
    // After "name=", a number in place of an enum's name is the field as name=value already.
    step.argument = compiler.text(argument, step.literal.ends_with('='));
  } else {
    step.style = step.conversion.letter == 'c' ? Step::Style::Character : Step::Style::Integer;
    step.argument = compiler.integer(argument).term;
  }
}

Step::Kind shortcut_for(const Step& step) {
  const Conversion& conversion = step.conversion;
  if (conversion.precision != Conversion::kUnset || conversion.width == Conversion::kFromArgument ||
      conversion.left_aligned || conversion.alternate || conversion.sign != 0) {
    return Step::Kind::General;
  }
  if (step.style == Step::Style::Text && conversion.width == Conversion::kUnset) return Step::Kind::Text;
  if (step.style != Step::Style::Integer) return Step::Kind::General;
  if (conversion.is_signed()) return Step::Kind::SignedDecimal;
  if (conversion.letter == 'u') return Step::Kind::UnsignedDecimal;
  return conversion.letter == 'x' ? Step::Kind::Hexadecimal : Step::Kind::General;
}

// A step that prints a field as it is needs no terms.
void inline_field(Step& step, Program& program) {
  const Term& term = program.terms[step.argument];
  const bool is_decimal = step.kind == Step::Kind::SignedDecimal || step.kind == Step::Kind::UnsignedDecimal;
  if (is_decimal && term.kind == Term::Kind::Load && step.conversion.size >= 4 && step.conversion.width <= 8) {
    step.kind = Step::Kind::FieldDecimal;
    step.offset = term.number;
    step.size = term.type.size;
    step.is_signed = term.type.is_signed;
  } else if (step.kind == Step::Kind::Text && term.kind == Term::Kind::CString) {
    const Field* field = program.terms[term.a].field;
    if (field == nullptr || field->placement != Placement::Fixed) return;
    step.kind = Step::Kind::FieldString;
    step.offset = field->offset;
    step.size = field->size;
    program.least_size = std::max(program.least_size, uint64_t{field->offset} + field->size);
  }
}

}  // namespace

Program compile_print_format(const Format& format) {
  const PrintTree tree = parse_print_format(format);
  Program program;
  TermCompiler compiler(format, program);
  size_t used = 0;
  const auto next_argument = [&]() -> const Node& {
    if (used == tree.arguments.size()) throw Error(ErrorKind::Format, "it has more conversions than arguments");
    return tree.arguments[used++];
  };

  for (PrintfPiece& piece : split_printf(tree.text, format.machine.long_size)) {
    Step& step = program.steps.emplace_back();
    step.literal = safe_literal(piece.literal);
    step.conversion = piece.conversion;
    step.form = std::move(piece.extension);
    if (step.conversion.letter != 0) {
      if (step.conversion.width == Conversion::kFromArgument) step.width = compiler.integer(next_argument()).term;
      if (step.conversion.precision == Conversion::kFromArgument) {
        step.precision = compiler.integer(next_argument()).term;
      }
      compile_argument(step, next_argument(), compiler);
      step.kind = shortcut_for(step);
      inline_field(step, program);
    }
    step.literal_length = step.literal.size();
    step.literal.append(Step::kLiteralBlock, '\0');
  }
  return program;
}

}  // namespace perfly::tracepoint
