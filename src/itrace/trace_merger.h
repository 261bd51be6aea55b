// Merges a decoder's samples with the recording's own records. The records wait here for as long as the decoder has
// earlier samples, and it may have more of them read, to know the code of the stretch that it decodes next:
//
//     sequencer ─► waiting batches ─────────────────────► batch
//                     │ foresee          │ decode_before    ▲
//                     └────────────► decoder ───────────────┘
#pragma once

#include <deque>

#include "itrace/decoder.h"
#include "session/interleaver.h"

namespace perfly::itrace {

class TraceMerger final : public session::Interleaver, RecordsAround {
 public:
  TraceMerger(perfdata::Recording& recording, std::unique_ptr<Decoder> decoder)
      : recording_(recording), decoder_(std::move(decoder)) {}

  void prepare() override { data_ = find_traces(recording_); }
  void begin(Upstream upstream) override;
  void fill(session::Batch& batch) override;
  bool has_finished() const override { return has_finished_; }

 private:
  RunningThreads& threads() override { return now_; }
  RunningThreads& threads_ahead() override { return ahead_; }
  void read_past(uint64_t time) override;
  void read_until(const std::function<bool()>& is_enough) override;

  void read_batch();
  const session::Item* next_record();
  void pass_on(session::Item item);
  void finish();

  perfdata::Recording& recording_;
  TraceData data_;
  Upstream upstream_{};
  std::unique_ptr<SampleSink> sink_;
  RunningThreads now_{[this](Pid pid, Tid tid) { return upstream_.thread(pid, tid); }};
  RunningThreads ahead_ = now_;
  std::deque<session::Batch> waiting_;
  size_t passed_ = 0;          // of the first batch's items
  bool holds_blocks_ = false;  // whether the batch being filled holds those of the first
  uint64_t latest_time_ = 0;   // of all that was read
  uint64_t serial_ = 0;
  bool has_read_all_ = false;
  bool has_finished_ = false;
  std::unique_ptr<Decoder> decoder_;  // last, since its threads must end first
};

}  // namespace perfly::itrace
