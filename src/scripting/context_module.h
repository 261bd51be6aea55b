// `perf_trace_context`, the module through which a script asks for more about the current sample.
#pragma once

#include <optional>

#include "annotate/source_files.h"
#include "samples/instruction_reader.h"
#include "samples/sample_view.h"
#include "scripting/libpython.h"

namespace perfly::scripting {

// What a handler's `context` stands for. It must last as long as the interpreter.
struct ScriptContext {
  samples::SampleView* view = nullptr;  // null between samples
  std::optional<samples::InstructionReader> instructions;
  std::optional<annotate::SourceFiles> sources;
};

// Makes the module importable, and returns the object that stands for `context`.
Ref add_context_module(ScriptContext& context);

}  // namespace perfly::scripting
