// How an analysis wants its records: which, in what portions, and through which ordered stages.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/text_buffer.h"
#include "session/batch.h"

namespace perfly::session {

// Work that depends on earlier records. It sees every batch in order, before any worker does, and may drop items,
// emit samples, or attach its results. It is serial time, so it should do the least that it can.
class Stage {
 public:
  virtual ~Stage() = default;
  virtual void advance(Batch& batch) = 0;
  // Follows `advance` for the last batch.
  virtual void finish(Batch& /*batch*/) {}

  void step(Batch& batch, bool is_last) {
    advance(batch);
    if (is_last) finish(batch);
  }
};

// Each thread has its own worker, which sees some of the batches, in rising order.
class Worker {
 public:
  virtual ~Worker() = default;
  // What is appended to `out` reaches Plan::write in the order of the batches.
  virtual void process(const Batch& batch, TextBuffer& out) = 0;
};

// Bytes read, of a total that is 0 if unknown. Called often, by one thread at a time; it may throw to end the run.
using ProgressCallback = std::function<void(uint64_t done, uint64_t total)>;

struct Plan {
  bool side_band = false;    // deliver the records that are not samples too
  bool as_recorded = false;  // deliver each sample once, as its record has it
  // With `side_band`: each FINISHED_ROUND comes just before what it releases. Otherwise it may come earlier.
  bool rounds_in_place = false;
  // For analyses that only add up, which saves merging the CPUs' runs. Samples still keep their place relative to every
  // other kind of record. It is ignored where stages or counter readings need the order.
  bool in_any_order = false;
  size_t batch_size = 4096;  // smaller suits workers that print much for each item
  std::vector<Stage*> stages;
  std::function<void(const Batch&)> collect;    // sees each batch in order after its worker, as one step with `write`
  std::function<void(std::string_view)> write;  // called by one thread at a time
  ProgressCallback on_progress;                 // the session's unless set
};

}  // namespace perfly::session
