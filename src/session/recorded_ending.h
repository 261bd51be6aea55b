// How a recording keeps why each stack ended, if perfly unwound the stacks as it recorded them.
//
// Such an event has the greatest sample_max_stack, which is true enough: the kernel's limit does not apply to its
// chains. Its samples have the reason in five bits of `misc` that the kernel leaves unused and other readers ignore.
#pragma once

#include <cstdint>
#include <string_view>

#include "perfdata/attr.h"
#include "unwind/stack_end.h"

namespace perfly::session {

struct StackEnding {
  unwind::StackEnd end = unwind::StackEnd::NotUnwound;
  // Unwinding stopped for the reason in `end`, and the outer frames are those of the recorded frame-pointer chain.
  bool continued = false;

  // Whether the outermost frames are known to be missing.
  bool is_cut() const { return unwind::is_cut(end) && !continued; }
  // And the user did not ask for that.
  bool is_flawed() const { return is_cut() && end != unwind::StackEnd::MaxStack; }
  // As `stackend` spells it.
  std::string_view name() const { return continued ? "continued" : unwind::name_of(end); }
};

inline constexpr uint16_t kDepthOfUnwoundChains = UINT16_MAX;
inline constexpr unsigned kRecordedContinuedBit = 1 << 7, kRecordedEndShift = 8;

constexpr uint16_t misc_bits_of(StackEnding ending) {
  return static_cast<unsigned>(ending.end) << kRecordedEndShift | (ending.continued ? kRecordedContinuedBit : 0);
}

// It means something only in a sample of an unwound event.
constexpr unwind::StackEnd end_in_misc(uint16_t misc) {
  return static_cast<unwind::StackEnd>(misc >> kRecordedEndShift & 15);
}

// NotUnwound for a sample of any other event.
constexpr StackEnding recorded_ending(const perfdata::Attr& attr, uint16_t misc) {
  const unwind::StackEnd end = end_in_misc(misc);
  if (attr.sample_max_stack != kDepthOfUnwoundChains || end > unwind::StackEnd::TooDeep) return {};
  return {end, unwind::is_cut(end) && (misc & kRecordedContinuedBit) != 0};
}

}  // namespace perfly::session
