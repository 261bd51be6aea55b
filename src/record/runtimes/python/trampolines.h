// With PYTHONPERFSUPPORT or -X perf, CPython 3.12 and later call the evaluation function through a few instructions
// that they copy for each Python function, and list the copies in a perf map:
//
//     7f62a14915e0 8 py::Decoder.decode:/usr/lib/python3.13/codecs.py
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "record/runtimes/python/interpreter_file.h"
#include "record/runtimes/requested_map.h"
#include "unwind/foreign_frames.h"

namespace perfly::record::python {

class Trampolines {
 public:
  struct Function {
    std::string_view name;
    std::string_view file;
  };

  // `earlier` are the maps that may list the process's code too: its parent's, or its own before an exec.
  Trampolines(std::shared_ptr<RequestedMap> map, const Trampolines* earlier);

  void catch_up(uint64_t now);
  // The result lasts until the next `catch_up`.
  const RequestedMap::Code* find(uint64_t address) const;
  bool has_appeared() const { return maps_.front()->has_appeared(); }

  static Function function_of(const RequestedMap::Code& trampoline);

 private:
  std::vector<std::shared_ptr<RequestedMap>> maps_;  // its own first
};

// Leaves arm64's, which are larger and have an ordinary frame record, to the unwinder.
unwind::ForeignStep leave_trampoline(AddressRange code, const unwind::ForeignFrame& frame,
                                     const unwind::StackCopy& stack);

}  // namespace perfly::record::python
