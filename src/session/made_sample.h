// A sample whose values do not simply lie in a record: a stage or a decoder made them, or changed a record's.
#pragma once

#include <memory>
#include <vector>

#include "perfdata/sample.h"
#include "session/thread.h"
#include "tracepoint/field.h"

namespace perfly::session {

struct MadeSample {
  // Move only: a copy's `values` would point into the original's `storage`.
  MadeSample(const perfdata::Event& layout, std::shared_ptr<const Thread> thread, const perfdata::Sample& values = {})
      : layout(&layout), thread(std::move(thread)), values(values) {}
  MadeSample(MadeSample&&) = default;
  MadeSample& operator=(MadeSample&&) = default;

  // Copies what `values` points to, so that the sample can outlive the batch that it came from.
  void detach();
  // Points each of the `values` that has bytes of its own at `moved(bytes)`.
  template <class Moved>
  void move_bytes(Moved moved) {
    for (perfdata::U64Array* array :
         {&values.read.words, &values.callchain, &values.deferred_callchain, &values.branches.words,
          &values.user_registers.values, &values.interrupt_registers.values}) {
      *array = {moved(array->bytes()).data(), array->size(), array->order()};
    }
    for (Bytes* span : {&values.raw, &values.user_stack, &values.aux}) *span = moved(*span);
  }

  const perfdata::Event* layout;  // the event whose sample_type says which of the values there are
  std::shared_ptr<const Thread> thread;
  perfdata::Sample values;
  // Of the attributes that its stage declared, in their order. Text must live as long as the session.
  std::vector<tracepoint::Value> declared;
  std::vector<uint8_t> storage;
};

}  // namespace perfly::session
