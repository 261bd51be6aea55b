// The functions of perfly._engine, in groups. perfly/_engine.pyi gives their signatures.
#pragma once

#include "native/interpreter.h"

namespace perfly::python {

void add_recording_functions(PyObject* module);
void add_analysis_functions(PyObject* module);
void add_capture_functions(PyObject* module);
void add_perf_event_functions(PyObject* module);

// A function's positional arguments.
class Arguments {
 public:
  explicit Arguments(PyObject* tuple) : tuple_(tuple) {}

  PyObject* operator[](Py_ssize_t index) const {
    PyObject* argument = PyTuple_GetItem(tuple_, index);
    check(argument != nullptr);
    return argument;
  }
  template <class T>
  std::shared_ptr<T> handle(Py_ssize_t index) const {
    return from_handle<T>((*this)[index]);
  }
  // It lasts as long as the call.
  Bytes bytes(Py_ssize_t index) const {
    char* data = nullptr;
    Py_ssize_t size = 0;
    check(PyBytes_AsStringAndSize((*this)[index], &data, &size) == 0);
    return {reinterpret_cast<const uint8_t*>(data), static_cast<size_t>(size)};
  }

 private:
  PyObject* tuple_;
};

template <Ref (*kFunction)(Arguments)>
constexpr PyMethodDef function(const char* name) {
  const auto call = [](PyObject*, PyObject* tuple) { return guarded([tuple] { return kFunction(Arguments(tuple)); }); };
  return {name, call, METH_VARARGS, nullptr};
}

}  // namespace perfly::python
