#include "profile/c2c/access_width.h"

#include <algorithm>

namespace perfly::profile {
namespace {

// Intel's syntax names it: "add qword ptr [rax], 1".
uint32_t x86_access_width(std::string_view mnemonic, std::string_view operands) {
  constexpr std::pair<std::string_view, uint32_t> kSizes[] = {{"byte", 1},     {"word", 2},    {"dword", 4},
                                                              {"qword", 8},    {"tbyte", 10},  {"xmmword", 16},
                                                              {"ymmword", 32}, {"zmmword", 64}};
  constexpr size_t kNowhere = std::string_view::npos;
  const bool is_masked = operands.find("{k") != kNowhere || mnemonic.find("mask") != kNowhere;
  const size_t end = operands.find(" ptr ");
  const bool is_repeated = mnemonic.starts_with("rep");  // "rep movsb" moves whole lines at a time
  if (is_masked || is_repeated || end == kNowhere || mnemonic.find("gather") != kNowhere) return 0;
  std::string_view size = operands.substr(0, end);
  size.remove_prefix(size.rfind(' ') + 1);
  const auto* found = std::ranges::find(kSizes, size, [](const auto& entry) { return entry.first; });
  return found != std::end(kSizes) ? found->second : 0;
}

// The mnemonic's ending gives it, or else the last register before the address: "ldrb w0, [x1]", "stp q0, q1, [x2]".
uint32_t arm64_access_width(std::string_view mnemonic, std::string_view operands) {
  const size_t end = operands.find(", [");
  if (end == std::string_view::npos || operands.starts_with('{')) return 0;
  std::string_view last_register = operands.substr(0, end);
  last_register.remove_prefix(last_register.rfind(' ') + 1);
  const size_t kind = std::string_view("bhsdqwx").find(last_register.substr(0, 1));
  if (kind == std::string_view::npos) return 0;
  constexpr uint32_t kRegisterSizes[] = {1, 2, 4, 8, 16, 4, 8};
  const uint32_t size = mnemonic.ends_with("sw")                         ? 4
                        : mnemonic.ends_with('h')                        ? 2
                        : mnemonic.ends_with('b') && mnemonic != "ldrab" ? 1
                                                                         : kRegisterSizes[kind];
  const bool is_pair =
      mnemonic.starts_with("casp") || mnemonic == "ldpsw" || (mnemonic.ends_with('p') && mnemonic != "swp");
  return is_pair ? 2 * size : size;
}

}  // namespace

uint32_t AccessWidths::of(const Accessor& accessor) {
  if (accessor.has_exact_ip == 0) return 0;
  const auto [found, is_new] = known_.try_emplace(accessor.frame);
  if (!is_new) return found->second;
  const samples::SampledInstruction instruction = instructions_.read(*accessor.frame, accessor.ip);
  const auto width_of = instruction.arch == Arch::Arm64 ? arm64_access_width : x86_access_width;
  return found->second = width_of(instruction.mnemonic, instruction.operands);
}

}  // namespace perfly::profile
