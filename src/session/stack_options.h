// How stacks are made.
#pragma once

#include <cstddef>

namespace perfly::session {

struct StackOptions {
  size_t max_depth = 127;  // not counting inlined frames
  bool inlined = true;
};

}  // namespace perfly::session
