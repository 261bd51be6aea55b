// The code that probes go into: a program or a library, or the kernel or one of its modules.
#pragma once

#include <memory>
#include <set>

#include "capture/probes/debug_code.h"
#include "capture/probes/probe_syntax.h"
#include "capture/probes/static_probes.h"

namespace perfly::capture {

// One instruction to probe.
struct ProbeSpot {
  std::string function;
  uint64_t address = 0;      // in the file's terms, if there is a file
  bool is_entry = false;     // of the function or of an inlined copy
  bool follows_abi = false;  // the arguments are where the calling convention puts them
  std::optional<CodePoint> point;
  std::optional<StaticProbe> note;
  std::string kernel_location, module;  // of a kernel function that was found without DWARF
  bool never_throws = false;            // as in ProbePlace
};

class ProbeTarget {
 public:
  virtual ~ProbeTarget() = default;

  // The file's path, or the module's name; empty for the kernel.
  virtual const std::string& name() const = 0;
  virtual bool is_kernel() const = 0;
  virtual Arch arch() const = 0;
  // Null without debug information.
  virtual const DebugCode* debug_code() = 0;

  virtual std::set<std::string> function_names() = 0;
  // By symbols. `function` has no wildcards, and may be a number.
  virtual std::vector<ProbeSpot> spots_of(const std::string& function, uint64_t offset) = 0;
  virtual std::vector<ProbeSpot> static_spots(const ProbePlace& place) = 0;
  // The instructions at which the function returns, if a return probe could break the program. Throws if those are not
  // all its ways out.
  virtual std::optional<std::set<uint64_t>> safe_returns(const ProbeSpot& entry, bool even_if_harmless) = 0;
  // The kernel follows only 64 returns of a thread at once, so such a function is better probed at its instructions.
  virtual bool recurs_and_leaves_by_return(const ProbeSpot& /*entry*/) { return false; }

  // As the kernel is told of it.
  virtual std::string location_of(const ProbeSpot& spot) = 0;
  virtual std::vector<Variable> locals_at(const ProbeSpot& spot) = 0;
  // `name` is empty for all of the function's own file.
  virtual std::vector<Variable> globals_at(const ProbeSpot& spot, const std::string& name) = 0;
  // Nothing if it is not known.
  virtual std::optional<VariableType> result_of(const ProbeSpot& spot) = 0;
};

// `name` is a path, or the short name of a library or a program.
std::unique_ptr<ProbeTarget> open_user_target(const std::string& name);
// `module` is a name or a path. Either may be empty. With `must_be_running`, another kernel's files are refused.
std::unique_ptr<ProbeTarget> open_kernel_target(const std::string& module, const std::string& vmlinux,
                                                bool must_be_running);

}  // namespace perfly::capture
