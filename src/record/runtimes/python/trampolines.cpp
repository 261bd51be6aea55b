#include "record/runtimes/python/trampolines.h"

namespace perfly::record::python {
namespace {

constexpr std::string_view kTrampolinePrefix = "py::";

}  // namespace

Trampolines::Trampolines(std::shared_ptr<RequestedMap> map, const Trampolines* earlier) : maps_{std::move(map)} {
  constexpr size_t kMostMaps = 8;
  if (earlier == nullptr) return;
  for (const auto& inherited : earlier->maps_) {
    if (maps_.size() < kMostMaps) maps_.push_back(inherited);
  }
}

void Trampolines::catch_up(uint64_t now) {
  for (const auto& map : maps_) map->catch_up(now);
}

const RequestedMap::Code* Trampolines::find(uint64_t address) const {
  for (const auto& map : maps_) {
    // A trampoline is never replaced, so the time does not matter.
    if (const auto* code = map->find(address, UINT64_MAX)) {
      return code->name.starts_with(kTrampolinePrefix) ? code : nullptr;
    }
  }
  return nullptr;
}

Trampolines::Function Trampolines::function_of(const RequestedMap::Code& trampoline) {
  const std::string_view both = std::string_view(trampoline.name).substr(kTrampolinePrefix.size());
  const std::string_view name = both.substr(0, both.find(':'));
  return {name, both.substr(std::min(name.size() + 1, both.size()))};
}

// x86-64 has two forms, told by their sizes. Either may open with the four bytes of endbr64.
//
//     sub $8,%rsp;                call *%rcx;  add $8,%rsp;  ret      11 bytes
//     push %rbp;  mov %rsp,%rbp;  call *%rcx;  pop %rbp;     ret       8 bytes
unwind::ForeignStep leave_trampoline(AddressRange code, const unwind::ForeignFrame& frame,
                                     const unwind::StackCopy& stack) {
  constexpr uint64_t kPlainSize = 11, kFramedSize = 8;
  const uint64_t landing_pad = code.size > kPlainSize ? 4 : 0;
  const uint64_t size = code.size - landing_pad;
  if (size != kPlainSize && size != kFramedSize) return {};
  const uint64_t offset = frame.pc - code.start;
  const uint64_t pushed = offset > landing_pad && offset < code.size - 1 ? 8 : 0;

  unwind::ForeignStep step;
  if (!stack.holds(frame.stack_pointer, pushed + 8)) {
    step.kind = unwind::ForeignStep::Kind::End;
    step.end = unwind::StackEnd::CopyTooShort;
    return step;
  }
  step.kind = unwind::ForeignStep::Kind::Caller;
  step.return_address = stack.word(frame.stack_pointer + pushed);
  step.stack_pointer = frame.stack_pointer + pushed + 8;
  step.frame_pointer = size == kFramedSize && pushed != 0 ? stack.word(frame.stack_pointer) : frame.frame_pointer;
  return step;
}

}  // namespace perfly::record::python
