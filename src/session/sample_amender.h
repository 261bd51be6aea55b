// Samples that need other records: those with counter readings, and those whose user call chain comes later.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <utility>
#include <vector>

#include "base/diagnostics.h"
#include "perfdata/header.h"
#include "session/batch.h"

namespace perfly::session {

class SampleAmender {
 public:
  SampleAmender(const perfdata::Header& header, Diagnostics& diagnostics);

  // Whether samples must go through `add`.
  bool is_needed() const { return has_readings_ || has_deferred_chains_; }
  void expect_deferred_chains() { has_deferred_chains_ = true; }

  // Appends the sample to the batch, which holds its record: as it is, once for each counter that rose, or later.
  void add(const Item& item, Batch& batch);
  // Takes a CALLCHAIN_DEFERRED record, and appends the samples that waited for it.
  void complete(const Item& chain, Batch& batch);
  // Appends the samples whose chains never came.
  void flush(Batch& batch);

 private:
  struct Waiting {
    Item item;
    uint64_t cookie;
    std::shared_ptr<perfdata::Block> block;
    std::shared_ptr<const Thread> thread;
  };
  void append(Item item, perfdata::U64Array deferred_chain, Batch& batch);
  void resume(Waiting& waiting, perfdata::U64Array deferred_chain, Batch& batch);

  const perfdata::Header& header_;
  Diagnostics& diagnostics_;
  bool has_readings_;
  bool has_deferred_chains_;
  perfdata::Sample sample_;
  absl::flat_hash_map<std::pair<uint64_t, Tid>, uint64_t> last_readings_;
  std::map<Tid, std::vector<Waiting>> waiting_;
};

}  // namespace perfly::session
