// Counts samples by the instruction that they fell on, and gathers those counts by function.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "profile/report/collector.h"
#include "session/session.h"

namespace perfly::annotate {

using profile::SampleWeight;

struct Function {
  const symbols::Object* object = nullptr;
  const symbols::Symbol* symbol = nullptr;  // null for all the nameless code of the object
};

struct FunctionSamples {
  Function function;
  const perfdata::Event* event = nullptr;
  SampleWeight total;
  uint64_t event_period = 0;                                // of the whole recording
  std::vector<std::pair<FileOffset, SampleWeight>> places;  // in any order, and perhaps repeated
};

struct InstructionKey {
  const session::Frame* frame;
  uint32_t event;
  Tid tid;  // Tid::None unless threads are kept apart

  bool operator==(const InstructionKey&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const InstructionKey& key) {
    return Hash::combine(std::move(hash), key.frame, uint64_t{key.event} << 32 | static_cast<uint32_t>(key.tid));
  }
};
using InstructionCounts = absl::flat_hash_map<InstructionKey, SampleWeight>;

// It needs no symbols, so it never waits for them to load.
class InstructionCounter : public session::Worker {
 public:
  InstructionCounter(session::Session& session, bool by_thread);
  void process(const session::Batch& batch, TextBuffer& out) override;

  InstructionCounts counts;
  std::vector<uint64_t> event_periods;

 private:
  const session::SampleFilter& filter_;
  session::Resolver resolver_;
  bool by_thread_;
};

// Runs the session. By event, and then the hottest first.
std::vector<FunctionSamples> count_by_function(session::Session& session);

// Those of `functions` with this name: as shown, as stored, or without its parameters. Throws a Usage error that gives
// the nearest names, or the objects whose symbols could not be read.
std::vector<FunctionSamples> select_by_name(const std::vector<FunctionSamples>& functions, std::string_view name);

}  // namespace perfly::annotate
