// The machine instruction at a sample's address.
#pragma once

#include <map>

#include "samples/sample_view.h"
#include "symbols/disassembler.h"

namespace perfly::samples {

struct SampledInstruction {
  Bytes bytes;  // empty if the code cannot be read or decoded
  Arch arch = Arch::Unknown;
  std::string mnemonic, operands;
  std::string_view problem;  // why code that was read could not be decoded at all; it lasts as long as the reader

  std::string text() const { return operands.empty() ? mnemonic : mnemonic + " " + operands; }
};

// One for each worker.
class InstructionReader {
 public:
  // `arch` is the recording's, for code that is in no binary.
  explicit InstructionReader(Arch arch, bool intel_syntax = false) : arch_(arch), intel_syntax_(intel_syntax) {}

  // A hardware trace has the bytes itself, and so needs the disassembler only for the text.
  SampledInstruction read(SampleView& view, bool with_text);
  SampledInstruction read(const session::Frame& frame, Address ip);

 private:
  SampledInstruction decode(Bytes code, const symbols::Object* object, Address ip);

  Arch arch_;
  bool intel_syntax_;
  std::map<Arch, symbols::Disassembler> disassemblers_;
};

}  // namespace perfly::samples
