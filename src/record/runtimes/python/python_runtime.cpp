#include "record/runtimes/python/python_runtime.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"
#include "record/runtimes/python/likely_interpreters.h"
#include "record/runtimes/python/python_process.h"

namespace perfly::record {
namespace python {
namespace {

class PythonRuntime : public Runtime {
 public:
  explicit PythonRuntime(RuntimeHost& host) : shared_(std::make_shared<SharedState>(host)) {}

  void expect_command(const std::vector<std::string>& command) override {
    if (shared_->host.probe() == nullptr || command.empty()) return;
    for (const std::string& path : likely_interpreters(command[0], std::string(environment_variable("PATH")))) {
      try {
        learn(symbols::ElfFile(path));
      } catch (const Error&) {
        continue;  // a script, such as pyenv's
      }
    }
  }

  // Trampolines slow every call, so they are asked for only where nothing else can be had.
  void prepare_launch(Launch& launch) override {
    if (!shared_->host.unwinds() || shared_->host.probe() != nullptr || access("/tmp", W_OK) != 0) return;
    const auto is_set = [&](const char* name) { return !launch.variable(name).value_or("").empty(); };
    if (is_set("PYTHONPERFSUPPORT") || is_set("PYTHON_PERF_JIT_SUPPORT")) return;
    const std::string command = join(launch.command(), " ");
    const auto has = [&](const char* text) { return command.find(text) != std::string::npos; };
    if (!has("-X perf") && !has("-Xperf") && !has("PYTHONPERFSUPPORT=")) shared_->perf_support.apply(launch);
  }

  std::unique_ptr<ProcessRuntime> recognize(const CodeMapping& mapping) override {
    const perfdata::MmapRecord& record = mapping.record;
    const std::shared_ptr<const InterpreterFile> file = interpreter_in(mapping);
    if (!file) return nullptr;
    const uint64_t bias = raw(record.start) - record.page_offset + file->code.offset - file->code.address;
    return std::make_unique<PythonProcess>(shared_, file, bias, record.pid);
  }

 private:
  // Each binary's symbols are searched once, however many processes map it.
  std::shared_ptr<const InterpreterFile> interpreter_in(const CodeMapping& mapping) {
    const perfdata::MmapRecord& record = mapping.record;
    if (!record.path.starts_with('/') || record.path.starts_with("//")) return nullptr;
    const std::string key =
        fmt::format("{} {} {} {}", to_hex(record.build_id.bytes()), record.inode, record.inode_generation, record.path);
    if (const auto known = files_.find(key); known != files_.end()) return known->second;
    const symbols::ElfFile* elf = mapping.elf();
    if (elf == nullptr) return nullptr;
    try {
      return files_[key] = learn(*elf);
    } catch (const Error&) {
      return files_[key] = nullptr;  // whoever reads the recording tells of a damaged binary
    }
  }

  // Also tells the BPF program how the file looks as a process's executable, and as a mapping.
  std::shared_ptr<const InterpreterFile> learn(const symbols::ElfFile& elf) const {
    auto file = recognize_interpreter(elf);
    if (!file) return nullptr;
    if (ProbeMaps* probe = shared_->host.probe(); probe != nullptr && file->interpreter) {
      const auto announce = [&](uint64_t start, uint64_t end) {
        const python_file_key key{file->file_size, end - start};
        const python_interpreter relative = moved(*file->interpreter, -start);
        probe->update("python_files", &key, &relative);
      };
      const uint64_t page = sysconf(_SC_PAGESIZE);
      const uint64_t end = file->code.address + file->code.file_size;
      announce(file->code.address, end);
      announce(file->code.address / page * page, (end + page - 1) / page * page);
    }
    return std::make_shared<const InterpreterFile>(std::move(*file));
  }

  std::shared_ptr<SharedState> shared_;
  absl::flat_hash_map<std::string, std::shared_ptr<const InterpreterFile>> files_;
};

}  // namespace
}  // namespace python

std::unique_ptr<Runtime> make_python_runtime(RuntimeHost& host) {
  return std::make_unique<python::PythonRuntime>(host);
}

}  // namespace perfly::record
