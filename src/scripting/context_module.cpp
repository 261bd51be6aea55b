#include "scripting/context_module.h"

#include "base/error.h"
#include "session/session.h"
#include "tracepoint/format.h"

namespace perfly::scripting {
namespace {

// As in perf, 0 where the sample has no such field.
Ref common_field(ScriptContext& context, std::string_view name) {
  const tracepoint::Format* format = context.view->event().format;
  const tracepoint::Field* field = format != nullptr ? format->field(name) : nullptr;
  const std::optional<uint64_t> value = field != nullptr ? field->integer(context.view->values().raw) : std::nullopt;
  return to_python(static_cast<int64_t>(value.value_or(0)));
}
Ref common_preempt_count(ScriptContext& context) { return common_field(context, "common_preempt_count"); }
Ref common_flags(ScriptContext& context) { return common_field(context, "common_flags"); }
Ref common_lock_depth(ScriptContext& context) { return common_field(context, "common_lock_depth"); }

Ref sampled_instruction(ScriptContext& context) {
  if (!context.instructions) context.instructions.emplace(context.view->session().header().arch);
  const samples::SampledInstruction instruction = context.instructions->read(*context.view, false);
  if (!instruction.problem.empty()) throw Error(ErrorKind::NotFound, std::string(instruction.problem));
  return instruction.bytes.empty() ? Ref::none() : to_python(instruction.bytes);
}

symbols::SourceFrame sampled_source(ScriptContext& context) {
  const session::Frame& frame = context.view->frame();
  if (frame.object() == nullptr) return {};
  const std::vector<symbols::SourceFrame> levels = frame.object()->source_frames(frame.offset());
  return levels.empty() ? symbols::SourceFrame() : levels.front();
}

Ref sampled_line(ScriptContext& context) {
  const symbols::SourceFrame source = sampled_source(context);
  return source.file.empty() ? tuple_of(Ref::none(), 0) : tuple_of(source.file, source.line);
}

Ref sampled_line_with_text(ScriptContext& context) {
  const symbols::SourceFrame source = sampled_source(context);
  if (source.file.empty()) return tuple_of(Ref::none(), 0, Ref::none());
  if (!context.sources)
    context.sources.emplace(annotate::SourceOptions(), context.view->session().options().symbols.symfs);
  const annotate::SourceFiles::File& file = context.sources->find(source.file);
  const bool has_line = source.line - 1 < file.lines.size();
  return tuple_of(source.file, source.line, has_line ? to_python(file.line(source.line)) : Ref::none());
}

template <Ref (*answer)(ScriptContext&)>
PyObject* about_current_sample(PyObject* /*module*/, PyObject* argument) try {
  auto* context = static_cast<ScriptContext*>(libpython.PyCapsule_GetPointer(argument, nullptr));
  if (context == nullptr) return nullptr;
  if (context->view == nullptr) throw Error(ErrorKind::Usage, "there is no current sample outside a sample's handler");
  return answer(*context).release();
} catch (const PythonException&) {
  return nullptr;
} catch (const std::exception& error) {
  libpython.PyErr_SetString(*libpython.runtime_error, error.what());
  return nullptr;
}

// The options concern only the decoding of instruction traces, which `script` says that it leaves out.
PyObject* set_itrace_options(PyObject* /*module*/, PyObject* arguments) {
  PyObject* context = nullptr;
  const char* options = nullptr;
  return libpython.PyArg_ParseTuple(arguments, "Os", &context, &options) != 0 ? libpython.PyLong_FromLongLong(0)
                                                                              : nullptr;
}

}  // namespace

Ref add_context_module(ScriptContext& context) {
  static std::array<PyMethodDef, 8> functions{{
      {"common_pc", about_current_sample<common_preempt_count>, METH_O, "The tracepoint's common_preempt_count."},
      {"common_flags", about_current_sample<common_flags>, METH_O, "The tracepoint's common_flags."},
      {"common_lock_depth", about_current_sample<common_lock_depth>, METH_O, "The tracepoint's common_lock_depth."},
      {"perf_sample_insn", about_current_sample<sampled_instruction>, METH_O, "The sampled instruction's bytes."},
      {"perf_sample_srcline", about_current_sample<sampled_line>, METH_O, "The sample's file and line number."},
      {"perf_sample_srccode", about_current_sample<sampled_line_with_text>, METH_O, "The same, and the line's text."},
      {"perf_set_itrace_options", set_itrace_options, METH_VARARGS, "Has no effect."},
  }};
  const Ref module = Ref::borrow(libpython.PyImport_AddModule("perf_trace_context"));
  check_python(libpython.PyModule_AddFunctions(module.get(), functions.data()));
  Ref capsule(libpython.PyCapsule_New(&context, nullptr, nullptr));
  LastingTexts keys;
  Dict(keys, Ref::borrow(libpython.PyModule_GetDict(module.get()))).set("perf_script_context", capsule);
  return capsule;
}

}  // namespace perfly::scripting
