#include "native/interpreter.h"

#include <array>
#include <cerrno>

#include "base/error.h"

namespace perfly::python {
namespace {

Ref error_class(const char* name) {
  const Ref module(PyImport_ImportModule("perfly._errors"));
  return Ref(PyObject_GetAttrString(module.get(), name));
}

Ref exception_of(const Error& error) {
  const Ref message = to_str(error.what());
  const auto os_error = [&](int code) { return Ref(PyObject_CallFunction(PyExc_OSError, "iO", code, message.get())); };
  const char* name = "Error";
  if (error.kind() == ErrorKind::NotFound) return os_error(ENOENT);
  if (error.kind() == ErrorKind::Permission) return os_error(EACCES);
  if (error.kind() == ErrorKind::Usage) name = "UsageError";
  if (error.kind() == ErrorKind::Format) name = "FormatError";
  if (error.kind() == ErrorKind::Unsupported) name = "UnsupportedError";
  const Ref path = error.path().empty() ? Ref::none() : to_str(error.path());
  const Ref offset = error.offset() ? to_int(*error.offset()) : Ref::none();
  return Ref(PyObject_CallFunction(error_class(name).get(), "OOO", message.get(), path.get(), offset.get()));
}

void raise_error(const Error& error) {
  try {
    const Ref exception = exception_of(error);
    PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(exception.get())), exception.get());
  } catch (const PythonError&) {
    return;  // what prevented it is raised instead
  }
}

struct SharedStr {
  std::string text;
  PyObject* object = nullptr;
};

}  // namespace

void raise_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    raise_error(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    raise_error(Error(ErrorKind::System, error.what()));
  }
}

Ref to_str(std::string_view text) {
  return Ref(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

Ref to_shared_str(std::string_view text) {
  // Of a fixed size, so that memory stays flat however many names there are. The GIL guards it.
  constexpr size_t kSlots = 4096, kLongest = 512;
  static auto& slots = *new std::array<SharedStr, kSlots>;
  if (text.size() > kLongest) return to_str(text);
  SharedStr& slot = slots[std::hash<std::string_view>{}(text) % kSlots];
  if (slot.object == nullptr || slot.text != text) {
    Ref fresh = to_str(text);
    slot.text = text;
    Py_DecRef(std::exchange(slot.object, fresh.release()));
  }
  return Ref::share(slot.object);
}

Ref to_bytes(Bytes bytes) {
  return Ref(PyBytes_FromStringAndSize(as_text(bytes).data(), static_cast<Py_ssize_t>(bytes.size())));
}

void issue_warnings(const std::vector<Diagnostic>& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity != Severity::Warning) continue;
    const Ref issued(PyObject_CallFunction(error_class("warn").get(), "O", to_str(diagnostic.text()).get()));
  }
}

}  // namespace perfly::python
