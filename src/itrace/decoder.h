// What a decoder of one kind of hardware trace does. Its constructor declares its events with `add_decoded_event`, and
// a row in decoders.cpp names it.
#pragma once

#include "itrace/options.h"
#include "itrace/sample_sink.h"
#include "itrace/trace_data.h"
#include "session/session.h"

namespace perfly::itrace {

// The recording's own records, as a decoder sees them.
class RecordsAround {
 public:
  // As they are at the time of the samples that are being made.
  virtual RunningThreads& threads() = 0;
  // As they are after the record that Decoder::foresee was given last.
  virtual RunningThreads& threads_ahead() = 0;
  // Has Decoder::foresee called until a record is later than this, or for all that are left.
  virtual void read_past(uint64_t time) = 0;
  // The same, until something that it has noted there holds.
  virtual void read_until(const std::function<bool()>& is_enough) = 0;

 protected:
  ~RecordsAround() = default;
};

// One thread at a time calls it.
class Decoder {
 public:
  virtual ~Decoder() = default;

  // It may use `jobs` threads, that of the caller included.
  virtual void begin(TraceData data, RecordsAround& records, unsigned jobs) = 0;
  // Adds the samples that come before a record, in order: as a rule, those of an earlier time. With null, all that are
  // left. False if the sink became full first, and then it is called again.
  virtual bool decode_before(const session::Item* next, SampleSink& sink) = 0;

  // Sees each record some time before `decode_before` does, with the CPU whose thread it changes.
  virtual void foresee(const session::Item& /*item*/, std::optional<int32_t> /*switched_cpu*/) {}
  // Sees each record as it is passed on. True if it has added something in the record's place.
  virtual bool replace(const session::Item& /*item*/, SampleSink& /*sink*/) { return false; }
};

// Null if the options ask for nothing that it makes.
using DecoderMaker = std::unique_ptr<Decoder> (*)(session::Session&, const TraceDescription&, const TraceOptions&);

}  // namespace perfly::itrace
