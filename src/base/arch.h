// The architecture that a recording was made on.
#pragma once

#include <string_view>

namespace perfly {

enum class Arch { Unknown, X86_64, I386, Arm64, Arm, S390x, PowerPc64, RiscV64 };

// From the machine field of uname, which is what a recording stores.
constexpr Arch arch_from_name(std::string_view name) {
  if (name == "x86_64" || name == "amd64") return Arch::X86_64;
  if (name == "x86" || (name.size() == 4 && name.starts_with('i') && name.ends_with("86"))) return Arch::I386;
  if (name.starts_with("aarch64") || name == "arm64") return Arch::Arm64;
  if (name.starts_with("arm")) return Arch::Arm;
  if (name == "s390x") return Arch::S390x;
  if (name.starts_with("ppc64")) return Arch::PowerPc64;
  if (name == "riscv64") return Arch::RiscV64;
  return Arch::Unknown;
}

}  // namespace perfly
