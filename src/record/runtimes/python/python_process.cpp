#include "record/runtimes/python/python_process.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/process_bytes.h"
#include "base/text.h"
#include "record/runtimes/python/line_table.h"
#include "record/runtimes/python/mixed_stack.h"
#include "symbols/process_stat.h"

namespace perfly::record::python {
namespace {

constexpr std::string_view kUnknownFunction = "[unknown]";

std::optional<python_process_key> key_of_process(Pid pid) {
  const symbols::ProcessStat numbers(main_thread_of(pid));
  if (!numbers.exists()) return std::nullopt;
  return python_process_key{numbers[symbols::StatField::StartCode], numbers[symbols::StatField::StartStack]};
}

class LiveCodeSource : public CodeSource {
 public:
  LiveCodeSource(ProbeMaps& maps, Pid pid) : maps_(maps), pid_(pid) {}

  std::string chunk(uint64_t key) override {
    std::string bytes(kPythonChunkSize, '\0');
    return maps_.lookup("python_chunks", &key, bytes.data()) ? bytes : std::string();
  }

  std::string memory(uint64_t address, uint64_t size) override {
    const std::string bytes = read_process_bytes(main_thread_of(pid_), address, size);
    return bytes.size() == size ? bytes : std::string();
  }

 private:
  ProbeMaps& maps_;
  Pid pid_;
};

}  // namespace

PythonProcess::PythonProcess(std::shared_ptr<SharedState> shared, std::shared_ptr<const InterpreterFile> file,
                             uint64_t bias, Pid pid, const PythonProcess* parent)
    : shared_(std::move(shared)),
      file_(std::move(file)),
      bias_(bias),
      pid_(pid),
      has_our_setting_(parent != nullptr ? parent->has_our_setting_
                                         : can_have_trampolines() && shared_->perf_support.has_reached(pid)),
      names_(shared_->host, pid, "python", MadeUpRegion::Python) {
  if (parent == nullptr && is_probed()) announce_to_probe();
  if (parent != nullptr) {
    if (parent->trampolines_) open_trampolines(&*parent->trampolines_);
  } else if (has_our_setting_) {
    const auto before = std::ranges::find(shared_->ended, pid, &std::pair<Pid, Trampolines>::first);
    open_trampolines(before != shared_->ended.end() ? &before->second : nullptr);
  }
}

PythonProcess::~PythonProcess() {
  constexpr size_t kMostEnded = 16;
  // An interpreter runs some code before it makes trampolines, and a sample may fall between two frames.
  constexpr uint64_t kTellingCount = 50;
  if (!has_been_read_ && unread_samples_ >= kTellingCount) shared_->host.diagnostics().note(advice());
  if (!has_our_setting_ || !trampolines_) return;
  trampolines_->catch_up(caught_up_for_);
  if (!trampolines_->has_appeared()) return;
  shared_->perf_support.tell_of_use(shared_->host.diagnostics());
  shared_->ended.emplace_front(pid_, std::move(*trampolines_));
  if (shared_->ended.size() > kMostEnded) shared_->ended.pop_back();
}

std::unique_ptr<ProcessRuntime> PythonProcess::fork(Pid child) {
  return std::make_unique<PythonProcess>(shared_, file_, bias_, child, this);
}

bool PythonProcess::is_in_interpreter(Address address) const {
  return AddressRange{file_->code.address + bias_, file_->code.memory_size}.holds(raw(address));
}

void PythonProcess::announce_to_probe() {
  const python_interpreter placed = moved(*file_->interpreter, bias_);
  if (const auto key = key_of_process(pid_)) shared_->host.probe()->update("python_images", &*key, &placed);
}

// A map that the user has asked for is read too, and stays where it is.
void PythonProcess::open_trampolines(const Trampolines* earlier) {
  const uint64_t not_before = has_our_setting_ ? shared_->perf_support.applied_at() : 0;
  trampolines_.emplace(std::make_shared<RequestedMap>(pid_, not_before, has_our_setting_), earlier);
}

// A trampoline is listed before it runs, so the map that is read now has all those of the sample.
void PythonProcess::catch_up(uint64_t time) {
  if (std::exchange(caught_up_for_, time) != time) trampolines_->catch_up(time);
}

void PythonProcess::end_round() {
  if (still_frames_) still_frames_->forget_threads();
  if (has_our_setting_ && trampolines_ && !trampolines_->has_appeared()) trampolines_->catch_up(caught_up_for_);
}

unwind::ForeignStep PythonProcess::step(const UserSample& sample, const unwind::ForeignFrame& frame,
                                        std::vector<unwind::StackFrame>& /*frames*/) {
  if (!can_have_trampolines()) return {};
  if (!trampolines_) open_trampolines(nullptr);
  catch_up(sample.time);
  const RequestedMap::Code* code = trampolines_->find(frame.pc);
  if (code == nullptr) return {};
  return leave_trampoline({code->start, code->size}, frame, sample.stack);
}

// Each trampoline stands for itself and for the evaluation function that it calls.
bool PythonProcess::name_trampolines(UserStack& stack) {
  std::vector<unwind::StackFrame> named;
  bool has_any = false;
  for (const unwind::StackFrame& frame : stack.frames) {
    const RequestedMap::Code* code = trampolines_->find(raw(frame.address));
    if (code == nullptr) {
      named.push_back(frame);
      continue;
    }
    has_any = true;
    // A chain of frame pointers may have left the callee out.
    if (!named.empty() && (frame.stack_pointer != 0 ? is_in_interpreter(named.back().address)
                                                    : evaluation().holds(raw(named.back().address)))) {
      named.pop_back();
    }
    const auto [known, is_new] = by_trampoline_.try_emplace(code->start);
    if (is_new) {
      const auto [name, file] = Trampolines::function_of(*code);
      known->second = names_.address_of(SourceLevel{name, file});
    }
    named.push_back({known->second, frame.stack_pointer});
  }
  stack.frames = std::move(named);
  return has_any;
}

const CodeObject* PythonProcess::code_of(uint64_t id) {
  constexpr size_t kMostCodeBytes = 16 << 20;
  if (const CodeObject* code = still_frames_ ? still_frames_->code_of(id) : nullptr) return code;
  if (!is_probed()) return nullptr;
  auto& known = shared_->code_by_id;
  if (const auto found = known.find(id); found != known.end()) return &found->second;
  LiveCodeSource source(*shared_->host.probe(), pid_);
  auto code = read_code_object(moved(*file_->interpreter, bias_), id, source);
  if (!code) return nullptr;
  shared_->code_bytes += sizeof(CodeObject) + code->name.size() + code->file.size() + code->line_table.size();
  if (shared_->code_bytes > kMostCodeBytes) {
    known.clear();
    shared_->code_bytes = 0;
  }
  return &(known[id] = std::move(*code));
}

std::optional<Address> PythonProcess::address_of(const python_entry& frame) {
  constexpr size_t kMostInstructions = 1 << 16;
  const std::pair<uint64_t, int32_t> key{frame.value, frame.instruction};
  if (const auto found = by_code_and_instruction_.find(key); found != by_code_and_instruction_.end()) {
    return found->second;
  }
  const CodeObject* code = code_of(frame.value);
  // Its copy has made way for newer ones. The next sample that meets it makes another.
  if (code == nullptr) return names_.address_of(SourceLevel{kUnknownFunction, {}});
  if (by_code_and_instruction_.size() == kMostInstructions) by_code_and_instruction_.clear();
  std::optional<Address>& address = by_code_and_instruction_[key];
  if (!code->is_shim) {
    const uint32_t line =
        line_of_instruction(file_->minor_version, as_bytes(code->line_table), code->first_line, frame.instruction);
    address = names_.address_of(SourceLevel{code->name.empty() ? kUnknownFunction : code->name, code->file, line});
  }
  return address;
}

void PythonProcess::rewrite(const UserSample& sample, UserStack& stack) {
  const auto name_frame = [&](const python_entry& frame) { return address_of(frame); };
  const bool has_trampolines = trampolines_ && caught_up_for_ != 0;
  bool is_read =
      file_->interpreter && mix_python_frames(sample.probed, file_->minor_version, evaluation(), name_frame, stack);
  if (is_read && has_trampolines) {
    std::erase_if(stack.frames, [&](const auto& frame) { return trampolines_->find(raw(frame.address)) != nullptr; });
  } else if (has_trampolines) {
    is_read = name_trampolines(stack);
  }
  has_been_read_ = has_been_read_ || is_read;
  if (!is_read) attend_to_missing_frames(sample.time, stack);
}

std::string PythonProcess::read_still_thread(Tid tid, const unwind::StackCopy& stack) {
  if (!file_->interpreter) return {};
  if (!still_frames_) still_frames_.emplace(moved(*file_->interpreter, bias_), pid_);
  return still_frames_->read(tid, stack);
}

void PythonProcess::attend_to_missing_frames(uint64_t time, const UserStack& stack) {
  constexpr uint64_t kTimeBetweenAnnouncements = 100'000'000;
  const auto runs_python = [&](const unwind::StackFrame& frame) {
    return file_->evaluation.size != 0 ? evaluation().holds(raw(frame.address)) : is_in_interpreter(frame.address);
  };
  if (std::ranges::none_of(stack.frames, runs_python)) return;
  if (++unread_samples_ == 1 && !is_probed() && !can_have_trampolines()) shared_->host.diagnostics().note(advice());
  // Among thousands of processes, the probe may have forgotten one that was idle.
  if (is_probed() && time - announced_at_ > kTimeBetweenAnnouncements) {
    announced_at_ = time;
    announce_to_probe();
  }
}

std::string PythonProcess::advice() const {
  const std::string problem = fmt::format("the stacks of {} have only native frames", file_->name);
  if (file_->interpreter && !is_probed()) {
    return fmt::format("{}; `sudo perfly record -g` adds the Python functions{}", problem,
                       can_have_trampolines() ? ", as does starting it with `python -X perf`" : "");
  }
  return fmt::format("{}, since perfly cannot read this build; {}", problem,
                     can_have_trampolines()
                         ? "`python -X perf` adds the Python functions"
                         : fmt::format("run the program with `python3.{}`, or any release from 3.{} on",
                                       kNewestMinorVersion, kOldestMinorVersion));
}

}  // namespace perfly::record::python
