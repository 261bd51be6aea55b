// Numbers that are easily confused, as distinct types. `raw` gives the integer back.
#pragma once

#include <cstdint>
#include <type_traits>

namespace perfly {

enum class Pid : int32_t { None = -1 };
enum class Tid : int32_t { None = -1 };

// Where something was in a running process or kernel.
enum class Address : uint64_t {};
// Where it is within a mapped object. For the kernel and JIT code, which have no file layout, the runtime address.
enum class FileOffset : uint64_t {};
// What an ELF file's symbols and debug information call it.
enum class ElfAddress : uint64_t {};

template <class Enum>
  requires std::is_enum_v<Enum>
constexpr std::underlying_type_t<Enum> raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

constexpr Tid main_thread_of(Pid pid) { return Tid{raw(pid)}; }

}  // namespace perfly
