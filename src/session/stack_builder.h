// Makes a sample's stack from what was recorded of it.
#pragma once

#include <vector>

#include "session/resolver.h"
#include "session/stack_options.h"

namespace perfly::session {

struct StackFrame {
  Address address;
  const Frame* frame;
  perfdata::CpuMode mode;
};

struct Stack {
  std::vector<StackFrame> frames;  // the innermost first; empty if the sample has no call chain
};

// One for each worker.
class StackBuilder {
 public:
  // With the session's options.
  explicit StackBuilder(Resolver& resolver);

  // The result holds until the next call.
  const Stack& build(const Item& item, const perfdata::Sample& sample);

 private:
  bool add_chain(const Item& item, const perfdata::U64Array& chain, size_t count, perfdata::CpuMode mode);

  Resolver& resolver_;
  StackOptions options_;
  Stack stack_;
};

}  // namespace perfly::session
