// Fills the column `stack_symbols`, which is most of any table that has it. The names at an address, those of inlined
// functions included, are looked up and checked once, and then copied in one piece.
#pragma once

#include "native/arrow_builder.h"
#include "samples/sample_view.h"

namespace perfly::python {

// One for each worker.
class StackNames {
 public:
  // `out` is a list of texts.
  void add(samples::SampleView& view, ArrowBuilder& out);

 private:
  // In `kept_`: the length of each name in 32 bits, and then the names.
  struct Names {
    uint32_t start, text_size;
    uint32_t count;
    bool is_nameless;  // the function that holds the instruction comes last, and is null
  };

  Names look_up(samples::SampleView& view, const session::StackAddress& entry);
  Names keep(std::span<const symbols::Symbol* const> symbols);

  session::AddressCache<Names, 16> known_;
  TextBuffer kept_, text_;
  std::vector<const symbols::Symbol*> symbols_;
};

}  // namespace perfly::python
