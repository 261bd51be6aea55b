#include "syscalls/live/call_tracepoints.h"

#include <sys/utsname.h>

#include <algorithm>

#include "base/file.h"
#include "capture/kernel/tracefs.h"

namespace perfly::syscalls {
namespace {

bool takes_text(const Signature& call) {
  return std::ranges::any_of(call.parameters, [](const Parameter& parameter) {
    const capture_step& step = parameter.format->input;
    return step.kind == kCaptureString || (step.kind == kCaptureCounted && step.limit == 0);
  });
}

}  // namespace

CallTracepoints find_call_tracepoints(const Interest& interest, const Tables& tables) {
  CallTracepoints found{.names = {"raw_syscalls:sys_enter", "raw_syscalls:sys_exit"}};
  if (!interest.decodes) return found;
  capture::Tracefs tracefs;
  const auto copies_memory = [&](const std::string& name) {
    const std::optional<std::string> format = try_read_file(tracefs.path() + "/events/syscalls/" + name + "/format");
    return format && format->find("_val;") != std::string::npos;
  };
  found.have_strings = copies_memory("sys_enter_openat");
  if (!found.have_strings) return found;
  const WantedCalls wanted(interest, tables);
  for (const Signature& call : tables.signatures()) {
    const std::string name = "sys_enter_" + std::string(call.name == "umount2" ? "umount" : call.name);
    if (wanted.contains(call, call.number) && takes_text(call) && copies_memory(name))
      found.names.push_back("syscalls:" + name);
  }
  return found;
}

Arch running_arch() {
  utsname system{};
  uname(&system);
  return arch_from_name(system.machine);
}

}  // namespace perfly::syscalls
