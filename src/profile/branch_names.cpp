#include "profile/branch_names.h"

namespace perfly::profile {

std::string_view branch_type_name(const perfdata::Branch& branch) {
  constexpr std::string_view kTypes[] = {"",         "COND", "UNCOND",  "IND",    "CALL",
                                         "IND_CALL", "RET",  "SYSCALL", "SYSRET", "COND_CALL",
                                         "COND_RET", "ERET", "IRQ",     "SERROR", "NO_TX"};
  constexpr std::string_view kExtendedTypes[] = {"FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
                                                 "ARCH_2",     "ARCH_3",     "ARCH_4",     "ARCH_5"};
  if (branch.type < std::size(kTypes)) return kTypes[branch.type];
  return branch.new_type < std::size(kExtendedTypes) ? kExtendedTypes[branch.new_type] : "";
}

std::string_view branch_speculation_name(const perfdata::Branch& branch) {
  constexpr std::string_view kOutcomes[] = {"", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH", "SPEC_CORRECT_PATH"};
  return kOutcomes[branch.speculation & 3];
}

}  // namespace perfly::profile
