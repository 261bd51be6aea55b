#include "record/runtimes/map_writing_process.h"

#include <algorithm>

#include "record/runtimes/process_memory.h"

namespace perfly::record {
namespace {

#ifdef __x86_64__
constexpr bool kIsX86 = true;
#else
constexpr bool kIsX86 = false;
#endif

}  // namespace

MapWritingProcess::MapWritingProcess(RuntimeHost& host, Pid pid, const LaunchSetting& setting,
                                     std::string_view language, MadeUpRegion region)
    : host_(host), pid_(pid), map_(pid, setting.applied_at()), names_(host, pid, language, region) {
  setting.tell_of_use(host.diagnostics());
}

// A line is written before its code runs, so a look after the sample finds it.
void MapWritingProcess::catch_up(uint64_t time) {
  if (time <= caught_up_at_) return;
  caught_up_at_ = std::max(time, host_.now());
  map_.catch_up(caught_up_at_);
}

void MapWritingProcess::end_round() { catch_up(host_.now()); }

unwind::ForeignStep MapWritingProcess::step(const UserSample& sample, const unwind::ForeignFrame& frame,
                                            std::vector<unwind::StackFrame>& /*frames*/) {
  catch_up(sample.time);
  RequestedMap::Code* code = kIsX86 ? find(frame.pc - (frame.was_interrupted ? 0 : 1), sample.time) : nullptr;
  unwind::ForeignFrame listed = frame;
  listed.pc = listed_address(frame.pc);
  const auto slot = code != nullptr ? return_slot(*code, listed, sample.stack) : std::nullopt;
  if (!slot || !sample.stack.holds(slot->address)) return {};
  const uint64_t address = sample.stack.word(slot->address);
  if (!slot->is_certain && find(address - 1, sample.time) == nullptr) return {};
  return {unwind::ForeignStep::Kind::Caller, address, slot->address + 8, slot->frame_pointer};
}

void MapWritingProcess::rewrite(const UserSample& sample, UserStack& stack) {
  catch_up(sample.time);
  std::vector<unwind::StackFrame>& frames = stack.frames;
  size_t kept = 0;
  for (size_t index = 0; index < frames.size(); ++index) {
    unwind::StackFrame frame = frames[index];
    if (RequestedMap::Code* code = find(raw(frame.address), sample.time)) {
      if (works_for_caller(code->name) && index + 1 < frames.size() &&
          find(raw(frames[index + 1].address), sample.time) != nullptr) {
        continue;
      }
      if (code->stands_for == Address{}) {
        const Function function = parse(code->name);
        code->stands_for = names_.address_of({function.name, function.file, function.line});
      }
      frame.address = code->stands_for;
    }
    frames[kept++] = frame;
  }
  frames.resize(kept);
}

std::string_view MapWritingProcess::prologue_of(RequestedMap::Code& code) const {
  constexpr uint64_t kLongest = 256;
  if (code.prologue.empty()) code.prologue = read(code.start, std::min(code.size, kLongest));
  return code.prologue;
}

std::string MapWritingProcess::read(uint64_t address, uint64_t size) const {
  return read_whole_extent(main_thread_of(pid_), {address, size});
}

}  // namespace perfly::record
