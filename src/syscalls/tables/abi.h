// The system call conventions that there are tables for.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/arch.h"
#include "base/bytes.h"

namespace perfly::syscalls {

// `Other` has no calls by name: every one is shown by its number.
enum class Abi : uint8_t { X86_64, I386, Arm64, S390x, Other };

constexpr Abi native_abi(Arch arch) {
  switch (arch) {
    case Arch::X86_64:
      return Abi::X86_64;
    case Arch::I386:
      return Abi::I386;
    case Arch::Arm64:
      return Abi::Arm64;
    case Arch::S390x:
      return Abi::S390x;
    default:
      return Abi::Other;
  }
}

// That of 32-bit programs on a 64-bit kernel.
constexpr Abi compat_abi(Abi native) { return native == Abi::X86_64 || native == Abi::I386 ? Abi::I386 : Abi::Other; }

constexpr std::string_view name_of(Abi abi) {
  constexpr std::string_view kNames[] = {"x86_64", "i386", "arm64", "s390x", "other"};
  return kNames[static_cast<size_t>(abi)];
}

constexpr uint8_t word_size(Abi abi) { return abi == Abi::I386 ? 4 : 8; }
constexpr ByteOrder byte_order(Abi abi) { return abi == Abi::S390x ? ByteOrder::Big : ByteOrder::Little; }

}  // namespace perfly::syscalls
