#include "record/runtimes/python/still_frames.h"

#include <absl/hash/hash.h>

#include "base/process_bytes.h"
#include "record/runtimes/process_memory.h"

namespace perfly::record::python {
namespace {

class StillCodeSource final : public CodeSource {
 public:
  explicit StillCodeSource(Tid tid) : tid_(tid) {}

  std::string chunk(uint64_t /*key*/) override { return {}; }
  std::string memory(uint64_t address, uint64_t size) override { return read_whole_extent(tid_, {address, size}); }

 private:
  Tid tid_;
};

template <class T = uint64_t>
T head_member(std::string_view head, uint64_t offset) {
  return fits(offset, sizeof(T), head.size()) ? load<T>(as_bytes(head).data() + offset, kHostOrder) : 0;
}

}  // namespace

uint64_t StillFrames::word(uint64_t address) const {
  return read_process_value<uint64_t>(reader_, address).value_or(0);
}

const CodeObject* StillFrames::code_of(uint64_t id) const {
  const auto found = code_by_id_.find(id);
  return found != code_by_id_.end() ? &found->second : nullptr;
}

void StillFrames::list_thread_states() {
  constexpr size_t kMostSteps = 1 << 17;  // the lists may change as they are read
  const python_layout& layout = interpreter_.layout;
  size_t steps = 0;
  for (uint64_t interpreter = word(interpreter_.runtime + layout.runtime_interpreters);
       interpreter != 0 && ++steps < kMostSteps; interpreter = word(interpreter + layout.interpreter_next)) {
    for (uint64_t state = word(interpreter + layout.interpreter_threads); state != 0 && ++steps < kMostSteps;
         state = word(state + layout.thread_next)) {
      thread_states_.emplace(word(state + layout.thread_id), state);
    }
  }
}

std::string StillFrames::read(Tid tid, const unwind::StackCopy& stack) {
  reader_ = tid;
  if (thread_states_.empty()) list_thread_states();
  // pthread_self() lies at the top of its thread's stack, except in the main thread.
  auto [state, end] = std::pair(thread_states_.begin(), thread_states_.end());
  if (tid != main_thread_of(pid_)) {
    state = thread_states_.lower_bound(stack.start);
    if (state != end) end = thread_states_.upper_bound(state->first);
  }
  for (; state != end; ++state) {
    const std::vector<python_entry> entries = walk(state->second, stack);
    if (!entries.empty()) return {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof entries[0]};
  }
  return {};
}

// The state is this thread's if its first anchor lies in this stack.
std::vector<python_entry> StillFrames::walk(uint64_t thread_state, const unwind::StackCopy& stack) {
  constexpr uint8_t kFirstShimOwner = 3;
  constexpr uint64_t kThreadStateSize = 512;  // until 3.11 it holds the outermost cframe, which is no anchor
  const python_layout& layout = interpreter_.layout;
  const unsigned version = interpreter_.minor_version;
  uint64_t cframe = version <= 12 ? word(thread_state + layout.thread_cframe) : 0;
  if (version <= 12 && !stack.holds(cframe)) return {};
  const bool is_in_cframe = version == 11 || version == 12;
  uint64_t frame = word(is_in_cframe ? cframe + layout.cframe_frame : thread_state + layout.thread_frame);
  // While a call from C begins or ends, its cframe is linked in but its frame is not.
  const auto frame_of_outer_call = [&] { return word(word(cframe + layout.cframe_previous) + layout.cframe_frame); };
  if (is_in_cframe && word(frame + layout.frame_previous) == 0 && frame_of_outer_call() != 0) {
    frame = frame_of_outer_call();
    cframe = word(cframe + layout.cframe_previous);
  }

  code_heads_.clear();
  std::vector<python_entry> entries;
  bool is_ours = version <= 12;
  uint32_t cut = 0;
  // After a cut, the walk goes on only to find the anchor of the frames that it has.
  for (size_t steps = 0; frame != 0 && steps < 16 * size_t{kPythonMostEntries}; ++steps) {
    const std::string head = read_process_bytes(reader_, frame, interpreter_.frame_head_size);
    const uint64_t previous = head_member(head, layout.frame_previous);
    uint64_t anchor = 0;
    if (version >= 12 && head_member<uint8_t>(head, layout.frame_owner) >= kFirstShimOwner) {
      anchor = frame;
    } else {
      if (cut == 0 && entries.size() >= kPythonMostEntries) cut = kPythonTooDeep;
      const std::optional<python_entry> entry = cut == 0 ? entry_of(head) : std::nullopt;
      if (entry) entries.push_back(*entry);
      if (!entry && cut == 0) cut = kPythonBroken;
      if (version <= 11 && cframe != 0 && cframe - thread_state >= kThreadStateSize &&
          (version == 10 || cut != 0 || previous == frame_of_outer_call())) {
        anchor = std::exchange(cframe, word(cframe + layout.cframe_previous));
      }
    }
    if (anchor != 0) {
      if (!is_ours && !stack.holds(anchor)) return {};
      is_ours = true;
      entries.push_back({anchor, 0, kPythonAnchor});
      if (cut != 0) break;
    }
    frame = previous;
  }
  if (!is_ours) return {};
  if (cut != 0) entries.push_back({0, 0, cut});
  return entries;
}

std::optional<python_entry> StillFrames::entry_of(std::string_view frame) {
  const python_layout& layout = interpreter_.layout;
  // From 3.14 on, the low bits of the reference are a tag.
  const uint64_t code = head_member(frame, layout.frame_code) & ~uint64_t{7};
  std::string& head = code_heads_[code];
  if (head.empty()) head = read_process_bytes(reader_, code, interpreter_.code_head_size);
  if (head_member(head, layout.object_type) != interpreter_.code_type) return std::nullopt;

  const uint64_t id = absl::HashOf(code, head_member(head, layout.code_name), head_member(head, layout.code_file),
                                   head_member(head, layout.code_lines));
  if (!code_by_id_.contains(id)) {
    StillCodeSource source(reader_);
    code_by_id_[id] = read_live_code_object(interpreter_, head, source);
  }
  uint64_t instruction = head_member(frame, layout.frame_instruction);
  if (interpreter_.minor_version == 10) {
    instruction *= 2;
  } else if (layout.code_copies == 0) {
    instruction -= code + layout.code_instructions;
  } else {
    // The array of copies begins with its length.
    const uint64_t index = head_member<uint32_t>(frame, layout.frame_copy);
    instruction -= word(head_member(head, layout.code_copies) + 8 + 8 * index);
  }
  return python_entry{id, static_cast<int32_t>(instruction), kPythonFrame};
}

}  // namespace perfly::record::python
