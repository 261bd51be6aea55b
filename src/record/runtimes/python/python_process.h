// One process that runs a Python interpreter. Its frames come from the BPF program, or else from its trampolines.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <optional>

#include "record/runtimes/launch_setting.h"
#include "record/runtimes/made_up_code.h"
#include "record/runtimes/python/code_object.h"
#include "record/runtimes/python/interpreter_file.h"
#include "record/runtimes/python/still_frames.h"
#include "record/runtimes/python/trampolines.h"
#include "record/runtimes/runtime.h"

namespace perfly::record::python {

// What a recording's Python processes have in common.
struct SharedState {
  explicit SharedState(RuntimeHost& recorder) : host(recorder) {}

  RuntimeHost& host;
  LaunchSetting perf_support{"CPython", "PYTHONPERFSUPPORT", "1"};
  absl::flat_hash_map<uint64_t, CodeObject> code_by_id;
  size_t code_bytes = 0;
  // Of the programs that ended last. After an exec, the next may have added to the same file before it was taken.
  std::deque<std::pair<Pid, Trampolines>> ended;
};

class PythonProcess : public ProcessRuntime {
 public:
  // The process has the file `bias` above its own addresses.
  PythonProcess(std::shared_ptr<SharedState> shared, std::shared_ptr<const InterpreterFile> file, uint64_t bias,
                Pid pid, const PythonProcess* parent = nullptr);
  PythonProcess(const PythonProcess&) = delete;
  PythonProcess& operator=(const PythonProcess&) = delete;
  ~PythonProcess() override;

  std::unique_ptr<ProcessRuntime> fork(Pid child) override;
  unwind::ForeignStep step(const UserSample& sample, const unwind::ForeignFrame& frame,
                           std::vector<unwind::StackFrame>& frames) override;
  void rewrite(const UserSample& sample, UserStack& stack) override;
  std::string read_still_thread(Tid tid, const unwind::StackCopy& stack) override;
  void end_round() override;

 private:
  bool is_probed() const { return file_->interpreter && shared_->host.probe() != nullptr; }
  bool can_have_trampolines() const { return file_->minor_version >= kFirstWithTrampolines; }
  AddressRange evaluation() const { return {file_->evaluation.start + bias_, file_->evaluation.size}; }
  bool is_in_interpreter(Address address) const;

  void open_trampolines(const Trampolines* earlier);
  void catch_up(uint64_t time);
  bool name_trampolines(UserStack& stack);

  void announce_to_probe();
  const CodeObject* code_of(uint64_t id);
  std::optional<Address> address_of(const python_entry& frame);

  void attend_to_missing_frames(uint64_t time, const UserStack& stack);
  std::string advice() const;

  std::shared_ptr<SharedState> shared_;
  std::shared_ptr<const InterpreterFile> file_;
  uint64_t bias_;
  Pid pid_;
  bool has_our_setting_;
  MadeUpCode names_;
  absl::flat_hash_map<std::pair<uint64_t, int32_t>, std::optional<Address>> by_code_and_instruction_;
  std::optional<StillFrames> still_frames_;
  std::optional<Trampolines> trampolines_;
  absl::flat_hash_map<uint64_t, Address> by_trampoline_;
  uint64_t caught_up_for_ = 0;
  uint64_t announced_at_ = 0;
  uint64_t unread_samples_ = 0;
  bool has_been_read_ = false;
};

}  // namespace perfly::record::python
