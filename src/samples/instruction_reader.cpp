#include "samples/instruction_reader.h"

#include "itrace/decoded_values.h"
#include "symbols/elf_file.h"

namespace perfly::samples {

SampledInstruction InstructionReader::read(SampleView& view, bool with_text) {
  const itrace::DecodedValues* traced = itrace::decoded_values(view.item());
  const Bytes code = traced != nullptr ? traced->instruction_bytes() : Bytes{};
  if (code.empty()) return read(view.frame(), view.head().ip);
  return with_text ? decode(code, view.frame().object(), view.head().ip) : SampledInstruction{code};
}

SampledInstruction InstructionReader::read(const session::Frame& frame, Address ip) {
  constexpr uint64_t kLongestInstruction = 15;
  const symbols::Object* object = frame.object();
  const Bytes code = object != nullptr ? object->code(frame.offset(), kLongestInstruction) : Bytes{};
  return code.empty() ? SampledInstruction{} : decode(code, object, ip);
}

SampledInstruction InstructionReader::decode(Bytes code, const symbols::Object* object, Address ip) {
  const Arch arch = object != nullptr && object->elf() != nullptr ? object->elf()->arch() : arch_;
  symbols::Disassembler& disassembler = disassemblers_.try_emplace(arch, arch, intel_syntax_).first->second;
  symbols::Decoded decoded = disassembler.decode(code, raw(ip));
  if (!decoded.is_valid) return {.problem = disassembler.problem()};
  return {code.first(decoded.size), arch, std::move(decoded.mnemonic), std::move(decoded.operands)};
}

}  // namespace perfly::samples
