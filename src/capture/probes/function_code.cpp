#include "capture/probes/function_code.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "symbols/disassembler.h"
#include "symbols/elf_file.h"

namespace perfly::capture {
namespace {

const symbols::Symbol* function_holding(const symbols::Object& object, uint64_t address) {
  const std::optional<FileOffset> offset = object.to_offset(ElfAddress{address});
  return offset ? object.find_function(*offset) : nullptr;
}

// Compilers reach a `switch`'s cases through a table, which they index in the jump or just before it.
bool reads_jump_table(const symbols::Decoded& instruction) {
  const std::string& operands = instruction.operands;
  return (instruction.mnemonic.starts_with("movslq") && operands.find(",4)") != std::string::npos) ||
         instruction.mnemonic == "adr" ||
         (instruction.flow == symbols::Flow::Jump && operands.find("(,%") != std::string::npos);
}

Error undecodable(const symbols::Object& object, uint64_t address, const std::string& why) {
  return Error::in_file(ErrorKind::Usage, object.path(),
                        fmt::format("cannot tell whether a probe at {:#x} is safe: {}", address, why));
}

// The code of one symbol: a function, or the cold part that the compiler has split off one.
struct CodePart {
  struct Branch {
    const symbols::Symbol* holder;  // of its target; null if that is not known
    bool is_to_start;
  };

  CodePart(const symbols::Object& object, const symbols::Symbol& symbol, symbols::Disassembler& disassembler) {
    constexpr size_t kReachOfTable = 4;
    uint64_t at = raw(symbol.address());
    size_t since_table = kReachOfTable;
    for (Bytes code = object.code(symbol.start(), symbol.size()); !code.empty(); ++since_table) {
      const symbols::Decoded instruction = disassembler.decode(code, at);
      if (!instruction.is_valid)
        throw undecodable(object, raw(symbol.address()), fmt::format("the instruction at {:#x} is not known", at));
      instructions.push_back(at);
      if (reads_jump_table(instruction)) since_table = 0;
      const bool is_direct = instruction.target && !instruction.target_is_data;
      const symbols::Symbol* holder = is_direct ? function_holding(object, *instruction.target) : nullptr;
      if (instruction.flow == symbols::Flow::Return) returns.push_back(at);
      if (instruction.flow == symbols::Flow::Call) calls.push_back(holder);
      if (instruction.flow == symbols::Flow::Jump && !is_direct && since_table < kReachOfTable) {
        has_jump_table = true;
      } else if (instruction.flow == symbols::Flow::Jump && holder != &symbol) {
        jumps_out.push_back({holder, holder != nullptr && raw(holder->address()) == *instruction.target});
      }
      at += instruction.size;
      code = code.subspan(instruction.size);
    }
  }

  // Without a name to go by: it rejoins the function in the middle, or has no way out at all.
  bool is_cold_part_of(const symbols::Symbol& function) const {
    const auto rejoins = [&](const Branch& jump) { return jump.holder == &function && !jump.is_to_start; };
    return std::ranges::any_of(jumps_out, rejoins) || (returns.empty() && jumps_out.empty() && !has_jump_table);
  }

  std::vector<uint64_t> instructions, returns;
  std::vector<const symbols::Symbol*> calls;
  std::vector<Branch> jumps_out;
  bool has_jump_table = false;
};

}  // namespace

FunctionCode::FunctionCode(const symbols::Object& object, uint64_t address) {
  const symbols::Symbol* function = function_holding(object, address);
  if (function == nullptr) throw undecodable(object, address, "it lies in no known function");
  symbols::Disassembler disassembler(object.elf()->arch());
  if (!disassembler.problem().empty()) throw undecodable(object, address, disassembler.problem());

  const std::string cold = std::string(function->raw_name()) + ".cold";
  const auto is_cold_part = [&](const symbols::Symbol& other) {
    return other.kind() == symbols::SymbolKind::Nameless
               ? CodePart(object, other, disassembler).is_cold_part_of(*function)
               : other.raw_name().starts_with(cold);
  };
  std::vector<const symbols::Symbol*> parts{function};
  for (size_t next = 0; next < parts.size(); ++next) {
    const CodePart part(object, *parts[next], disassembler);
    instructions.insert(part.instructions.begin(), part.instructions.end());
    returns.insert(part.returns.begin(), part.returns.end());
    calls.insert(calls.end(), part.calls.begin(), part.calls.end());
    has_jump_table = has_jump_table || part.has_jump_table;
    for (const CodePart::Branch& jump : part.jumps_out) {
      if (std::ranges::count(parts, jump.holder) != 0) continue;
      (jump.holder != nullptr && is_cold_part(*jump.holder) ? parts : tail_calls).push_back(jump.holder);
    }
  }
}

}  // namespace perfly::capture
