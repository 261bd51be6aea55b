// Why a stack has no more frames.
#pragma once

#include <cstdint>
#include <string_view>

namespace perfly::unwind {

enum class StackEnd : uint8_t {
  NotUnwound,  // the sample has no stack copy; nothing tells whether a recorded chain is whole
  Whole,
  CopyTooShort,
  NoUnwindInfo,
  BinaryMissing,
  Unsupported,  // the architecture, or a recording without the registers that unwinding starts from
};

constexpr bool is_cut(StackEnd end) { return end > StackEnd::Whole; }

// As JSON and the Python module spell it.
constexpr std::string_view name_of(StackEnd end) {
  switch (end) {
    case StackEnd::NotUnwound:
      return "not_unwound";
    case StackEnd::Whole:
      return "whole";
    case StackEnd::CopyTooShort:
      return "copy_too_short";
    case StackEnd::NoUnwindInfo:
      return "no_unwind_info";
    case StackEnd::BinaryMissing:
      return "binary_missing";
    case StackEnd::Unsupported:
      return "unsupported";
  }
  return {};
}

}  // namespace perfly::unwind
