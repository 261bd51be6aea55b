// The few things that every part of the module needs from CPython: references, errors, the GIL, text and handles.
// Only the stable ABI is used, so one build serves Python 3.11 and everything after it.
#pragma once

#include <Python.h>

#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

#include "base/bytes.h"
#include "base/diagnostics.h"

namespace perfly::python {

// Thrown when Python's error indicator is already set.
struct PythonError {};

// An owned reference.
class Ref {
 public:
  Ref() = default;
  // Takes the result of a call that returns null on failure.
  explicit Ref(PyObject* result) : object_(result) {
    if (result == nullptr) throw PythonError{};
  }
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() { Py_XDECREF(object_); }

  static Ref share(PyObject* object) { return Ref(Py_NewRef(object)); }
  static Ref none() { return share(Py_None); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_ = nullptr;
};

inline void check(bool succeeded) {
  if (!succeeded) throw PythonError{};
}

// Sets Python's error indicator from the exception being handled.
void raise_current_exception();

// The body of every function that Python calls. Not `catch (...)`: taking the GIL during shutdown ends a daemon
// thread by unwinding it, and that must pass.
template <class Body>
PyObject* guarded(Body body) {
  try {
    return body().release();
  } catch (const PythonError&) {
    return nullptr;  // the indicator is set already
  } catch (const std::exception&) {
    raise_current_exception();
  }
  return nullptr;
}

// Runs `work` without the GIL, which is not taken back in a destructor for the same reason.
template <class Work>
void without_gil(Work work) {
  PyThreadState* state = PyEval_SaveThread();
  std::exception_ptr failure;
  try {
    work();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  PyEval_RestoreThread(state);
  if (failure) std::rethrow_exception(failure);
}

// Bytes that are not UTF-8 become surrogates, as in file names.
Ref to_str(std::string_view text);
// The same, and recently seen text gives the same object, whose hash is then known.
Ref to_shared_str(std::string_view text);
Ref to_bytes(Bytes bytes);
template <std::integral T>
Ref to_int(T value) {
  if constexpr (std::is_signed_v<T>) return Ref(PyLong_FromLongLong(value));
  return Ref(PyLong_FromUnsignedLongLong(value));
}
inline Ref to_bool(bool value) { return Ref::share(value ? Py_True : Py_False); }

template <class Range, class Convert>
Ref to_tuple(const Range& range, Convert convert) {
  Ref tuple(PyTuple_New(static_cast<Py_ssize_t>(range.size())));
  for (size_t index = 0; index < range.size(); ++index) {
    PyTuple_SetItem(tuple.get(), static_cast<Py_ssize_t>(index), convert(range[index]).release());
  }
  return tuple;
}

inline void set_item(const Ref& dict, const char* key, const Ref& value) {
  check(PyDict_SetItemString(dict.get(), key, value.get()) == 0);
}

// Issues what has gathered as RecordingWarnings. Throws if warnings are errors.
void issue_warnings(const std::vector<Diagnostic>& diagnostics);

// C++ objects that the Python classes hold are capsules, named after their type.
template <class T>
Ref to_handle(std::shared_ptr<T> object) {
  auto holder = std::make_unique<std::shared_ptr<T>>(std::move(object));
  Ref handle(PyCapsule_New(holder.get(), typeid(T).name(), [](PyObject* capsule) {
    delete static_cast<std::shared_ptr<T>*>(PyCapsule_GetPointer(capsule, typeid(T).name()));
  }));
  std::ignore = holder.release();
  return handle;
}

template <class T>
std::shared_ptr<T> from_handle(PyObject* handle) {
  const auto* holder = static_cast<std::shared_ptr<T>*>(PyCapsule_GetPointer(handle, typeid(T).name()));
  check(holder != nullptr);
  return *holder;
}

}  // namespace perfly::python
