// Makes a Summary of the Tracker's steps. Only running threads have their durations kept.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <array>
#include <deque>

#include "samples/durations.h"
#include "syscalls/summary.h"
#include "syscalls/tracker.h"

namespace perfly::syscalls {

class Summarizer {
 public:
  // For each batch, in order.
  void add(const Steps& steps);
  // Once, after the run.
  Summary result();

 private:
  struct Tally {
    const Signature* signature = nullptr;
    int32_t number = 0;
    uint64_t untimed_calls = 0;
    absl::flat_hash_map<int, uint64_t> errors;
    samples::Durations durations;
  };
  struct ThreadTally {
    uint64_t fork_returns = 0;
    uint64_t minor_faults = 0;
    uint64_t major_faults = 0;
    absl::node_hash_map<uint64_t, Tally> by_call;
  };
  // Two ABIs' calls of one name share a row.
  struct Row {
    CallFigures figures;
    samples::Durations durations;
  };
  using Rows = std::map<std::string, Row>;

  struct Recent {
    const session::Task* task = nullptr;
    const Signature* signature = nullptr;
    Tally* tally = nullptr;
  };

  Tally& tally_of(const Step& step);
  void add_other(const Step& step);
  void conclude(const session::Task* task);
  static CallTable table_of(Rows rows);

  std::array<Recent, 64> recent_;  // by number
  absl::node_hash_map<const session::Task*, ThreadTally> running_;
  std::deque<std::pair<const session::Task*, ThreadSummary>> concluded_;
  Rows in_all_;
  uint64_t lost_ = 0;
};

// Reads the session to its end for a summary alone.
Summary summarize(session::Session& session, Tracker& tracker);

}  // namespace perfly::syscalls
