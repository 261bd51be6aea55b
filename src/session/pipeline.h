// Runs workers over a supply of batches. Each thread carries one batch through all steps, since moving it to another
// core's cache would cost as much as most steps do. Filling, the stages and writing take one batch at a time, in order:
//
//     thread 0:  fill 1 | stages 1 | process 1 ...... | write 1 | fill 3 | stages 3 | ...
//     thread 1:           fill 2   | stages 2 | process 2 ...... | write 2 | fill 4 | ...
//
// A batch that is ready early is left to the thread that writes the one before. The batches in flight are bounded, so
// memory does not grow when the output's reader is slow.
#pragma once

#include <functional>
#include <span>

#include "session/plan.h"

namespace perfly::session {

struct Supply {
  std::function<bool(Batch&)> fill;                   // true if the batch is the last
  std::function<void(Batch&, bool is_last)> advance;  // unset without stages
  std::function<void(const Batch&)> collect;          // may be unset
  bool may_wait = false;                              // for input, so no thread stays awake for its turn
};

// One thread for each worker.
void run_pipeline(const Supply& supply, std::span<Worker* const> workers,
                  const std::function<void(std::string_view)>& write);

}  // namespace perfly::session
