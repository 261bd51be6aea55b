#include "itrace/spe/spe_decoder.h"

#include <algorithm>
#include <queue>

#include "itrace/spe/earlier_programs.h"
#include "itrace/spe/memory_source.h"
#include "itrace/trace_errors.h"

namespace perfly::itrace {
namespace spe {
namespace {

struct EventRule {
  const char* name;
  bool TraceOptions::* is_wanted;
  uint64_t bit;
};
// In perf's order. "memory" and "instructions" follow them.
constexpr EventRule kEventRules[] = {{"l1d-miss", &TraceOptions::first_level_cache, event_bit::kL1Refill},
                                     {"l1d-access", &TraceOptions::first_level_cache, event_bit::kL1Access},
                                     {"llc-miss", &TraceOptions::last_level_cache, event_bit::kLastLevelMiss},
                                     {"llc-access", &TraceOptions::last_level_cache, event_bit::kLastLevelAccess},
                                     {"tlb-miss", &TraceOptions::tlb, event_bit::kTlbWalk},
                                     {"tlb-access", &TraceOptions::tlb, event_bit::kTlbAccess},
                                     {"branch-miss", &TraceOptions::branch_misses, event_bit::kMispredicted},
                                     {"remote-access", &TraceOptions::remote_access, event_bit::kRemote}};

// A snapshot may begin with the end of the one before it.
Bytes without_repeated_start(const TraceChunk& chunk, const TraceChunk& before) {
  const uint64_t shift = chunk.offset - before.offset;
  if (chunk.offset == 0 || shift >= before.bytes.size()) return chunk.bytes;
  const Bytes both = before.bytes.subspan(shift).first(std::min(before.bytes.size() - shift, chunk.bytes.size()));
  return std::ranges::equal(both, chunk.bytes.first(both.size())) ? chunk.bytes.subspan(both.size()) : chunk.bytes;
}

perfdata::CpuMode mode_of(const Operation& operation) {
  using enum perfdata::CpuMode;
  if (static_cast<int64_t>(raw(operation.pc)) < 0) return Kernel;
  return operation.exception_level == 0 ? User : Hypervisor;
}

class SpeDecoder final : public Decoder {
 public:
  SpeDecoder(session::Session& session, const TraceDescription& description, const TraceOptions& options);

  bool makes_samples() const { return !counted_.empty() || memory_ || instructions_; }

  void begin(TraceData data, RecordsAround& records, unsigned jobs) override;
  bool decode_before(const session::Item* next, SampleSink& sink) override;

 private:
  struct Stream {
    const TraceQueue* queue = nullptr;
    SourceEncoding encoding{};
    size_t chunks_begun = 0;
    size_t losses_told = 0;
    uint64_t operations = 0;
    OperationReader reader;
    Operation operation;  // the next to become samples
    bool has_operation = false;
    bool follows_damage = false;
    bool is_timed = false;
    uint64_t time = 0;
    Tid last_context = Tid::None;
    ThreadPtr thread;  // of the last operation, if no record has passed since
    uint64_t thread_as_of = 0;
    EarlierPrograms::Courses courses;
    bool is_foreseen = false;
  };
  using Turn = std::pair<uint64_t, size_t>;  // a stream's time and its index

  void advance(Stream& stream);
  bool begin_chunk(Stream& stream);
  void emit(Stream& stream, SampleSink& sink);
  void tell_gaps(Stream& stream, SampleSink& sink);
  const ThreadPtr& latest_thread_of(Stream& stream);
  void foresee_programs(Stream& stream);
  bool decode_timeless(const session::Item* next, SampleSink& sink);

  session::Session& session_;
  TraceOptions options_;
  perfdata::TimeConversion clock_;
  CoreEncodings encodings_;
  bool has_times_;
  std::vector<std::pair<uint64_t, uint32_t>> counted_;  // a bit of the events packet, and its event
  std::optional<uint32_t> memory_, instructions_;
  uint64_t operations_ = 0;

  TraceData data_;
  RecordsAround* records_ = nullptr;
  std::vector<Stream> streams_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
  EarlierPrograms earlier_programs_;
  uint64_t calls_ = 0;
  bool told_guess_ = false;
  bool has_untimed_streams_ = false;
  perfdata::Sample sample_;
};

SpeDecoder::SpeDecoder(session::Session& session, const TraceDescription& description, const TraceOptions& options)
    : session_(session),
      options_(options),
      clock_(description.clock),
      encodings_(description.info, session.header()),
      has_times_(session.header().samples(perfdata::sample_bit::kTime) && !options.timeless) {
  namespace bit = perfdata::sample_bit;
  constexpr uint64_t kInstructionsConfig = 1;
  perfdata::Attr attr;
  attr.type = perfdata::event_type::kHardware;
  attr.config = kInstructionsConfig;
  attr.sample_period = 1;
  attr.set_precise_ip(3);
  attr.sample_type = bit::kIp | bit::kTid | bit::kPeriod | bit::kAddr | bit::kWeight | bit::kDataSrc | bit::kPhysAddr |
                     (has_times_ ? bit::kTime : 0) | (session.header().samples(bit::kCpu) ? bit::kCpu : 0);
  const auto declare = [&](const char* name) { return add_decoded_event(session.recording().events(), name, attr); };
  for (const EventRule& rule : kEventRules) {
    if (options.*rule.is_wanted) counted_.emplace_back(rule.bit, declare(rule.name));
  }
  if (options.memory) memory_ = declare("memory");
  // A command that asks for instructions alone, by its own default, gets each operation.
  const bool is_by_number = options.period_unit == PeriodUnit::Instructions;
  if (options.instructions && (is_by_number || (!options.is_chosen && !makes_samples()))) {
    attr.sample_period = options_.period = is_by_number ? std::max<uint64_t>(options.period, 1) : 1;
    instructions_ = declare("instructions");
  } else if (options.instructions && options.is_chosen) {
    session.diagnostics().note("Arm SPE has instructions only by their number, as with --itrace=i1i");
  }
  // The event that was traced has no samples, and lacks most of these fields.
  const uint64_t pmu = description.info.word(description.info.words.size() > 2 ? 2 : 0);
  perfdata::EventList& events = session.recording().events();
  for (uint32_t index = 0; index < events.size() && makes_samples(); ++index) {
    const bool is_of_pmu = events[index].attr.type == pmu && pmu > perfdata::event_type::kBreakpoint;
    if (is_of_pmu || events[index].name.starts_with("arm_spe")) events[index].is_consumed = true;
  }
}

void SpeDecoder::begin(TraceData data, RecordsAround& records, unsigned /*jobs*/) {
  data_ = std::move(data);
  records_ = &records;
  for (const TraceQueue& queue : data_.queues) {
    Stream& stream = streams_.emplace_back(Stream{&queue, encodings_.of(queue.cpu)});
    stream.is_timed = has_times_ && clock_.is_known();
    advance(stream);
    stream.is_timed = stream.is_timed && stream.has_operation && stream.operation.ticks;
    if (stream.is_timed) turns_.emplace(stream.time, streams_.size() - 1);
    has_untimed_streams_ = has_untimed_streams_ || !stream.is_timed;
  }
}

bool SpeDecoder::begin_chunk(Stream& stream) {
  const std::vector<TraceChunk>& chunks = stream.queue->chunks;
  const size_t index = stream.chunks_begun;
  if (index < chunks.size()) {
    stream.reader =
        OperationReader(index > 0 ? without_repeated_start(chunks[index], chunks[index - 1]) : chunks[index].bytes);
    ++stream.chunks_begun;
  }
  if (index > 0) data_.file->release(chunks[index - 1].bytes);
  return index < chunks.size();
}

void SpeDecoder::advance(Stream& stream) {
  using Found = OperationReader::Found;
  for (Found found; (found = stream.reader.next(stream.operation)) != Found::Operation;) {
    if (found == Found::Damage) {
      stream.follows_damage = true;
      session_.diagnostics().count("skipped a damaged stretch of Arm SPE's trace",
                                   stream.reader.position() - data_.file->bytes().data());
    } else if (!begin_chunk(stream)) {
      stream.has_operation = false;
      return;
    }
  }
  stream.has_operation = true;
  if (stream.is_timed && stream.operation.ticks) stream.time = clock_.to_time(*stream.operation.ticks);
}

// A context packet is right at once, whereas a switch is recorded some way into it.
const ThreadPtr& SpeDecoder::latest_thread_of(Stream& stream) {
  RunningThreads& threads = records_->threads();
  const int32_t cpu = stream.queue->cpu;
  RunningThreads::Cpu running{Pid::None, stream.operation.context};
  if (running.tid != Tid::None) stream.last_context = running.tid;
  if (running.tid == Tid::None && cpu >= 0 && stream.is_timed) running = threads.cpu(cpu);
  if (running.tid == Tid::None) running.tid = stream.last_context;
  if (running.tid == Tid::None) {
    running.tid = stream.queue->tid;
    if (cpu >= 0 && !std::exchange(told_guess_, true)) {
      session_.diagnostics().warn(
          "neither a context packet nor a context switch says which thread ran some operations; they count for the "
          "thread that was recorded first, if there is one");
    }
  }
  if (std::exchange(stream.thread_as_of, calls_) != calls_ || stream.thread->tid != running.tid)
    stream.thread = threads.thread(running.pid, running.tid);
  return stream.thread;
}

void SpeDecoder::tell_gaps(Stream& stream, SampleSink& sink) {
  const TraceQueue& queue = *stream.queue;
  const auto tell = [&](TraceErrorCode code, std::string_view message) {
    if (!options_.errors) return;
    sink.add_error({.code = raw(code), .cpu = queue.cpu, .tid = queue.tid, .time = stream.time, .message = message},
                   records_->threads().thread(Pid::None, queue.tid));
  };
  if (std::exchange(stream.follows_damage, false)) tell(TraceErrorCode::BadPacket, "Bad packet");
  const uint64_t reached = stream.has_operation ? queue.chunks[stream.chunks_begun - 1].offset : UINT64_MAX;
  for (; stream.losses_told < queue.losses.size() && queue.losses[stream.losses_told] <= reached;
       ++stream.losses_told) {
    session_.diagnostics().count("Arm SPE's buffer was full, so some operations are missing");
    if (!options_.hides_lost_data) tell(TraceErrorCode::LostData, "Lost trace data");
  }
}

void SpeDecoder::emit(Stream& stream, SampleSink& sink) {
  const Operation& operation = stream.operation;
  const perfdata::EventList& events = session_.header().events;
  const DecodedValues decoded{.follows_gap = stream.follows_damage};
  tell_gaps(stream, sink);
  const ThreadPtr& latest = latest_thread_of(stream);
  const ThreadPtr& thread =
      stream.is_timed ? latest : earlier_programs_.thread_at(latest, operation.pc, stream.courses);
  sample_.ip = operation.pc;
  sample_.mode = mode_of(operation);
  sample_.time = stream.time;
  sample_.cpu = stream.queue->cpu;
  sample_.physical_address = operation.physical_data;
  sample_.weight = operation.latency;
  sample_.data_source = data_source_of(operation, stream.encoding);
  const auto add = [&](uint32_t event, Address addr) {
    sample_.addr = addr;
    sample_.period = events[event].attr.sample_period;
    sink.add(events[event], thread, sample_, decoded);
  };
  if (++operations_ > options_.skip) {
    for (const auto& [bit, event] : counted_) {
      if ((operation.events & bit) != 0)
        add(event, bit == event_bit::kMispredicted ? operation.target : operation.data);
    }
    if (memory_ && operation.accesses_memory()) add(*memory_, operation.data);
    if (instructions_ && ++stream.operations % options_.period == 0) add(*instructions_, operation.data);
  }
  advance(stream);
  if (!stream.has_operation) tell_gaps(stream, sink);
}

// Reads a copy of the stream to its end.
void SpeDecoder::foresee_programs(Stream& stream) {
  if (std::exchange(stream.is_foreseen, true) || earlier_programs_.empty()) return;
  Stream ahead = stream;
  for (auto found = OperationReader::Found::Operation; found != OperationReader::Found::End || begin_chunk(ahead);
       found = ahead.reader.next(ahead.operation)) {
    if (found == OperationReader::Found::Operation)
      earlier_programs_.foresee(latest_thread_of(ahead), ahead.operation.pc, stream.courses);
  }
}

bool SpeDecoder::decode_timeless(const session::Item* next, SampleSink& sink) {
  if (!has_untimed_streams_) return true;
  if (next != nullptr && next->thread != nullptr && !next->is_sample())
    earlier_programs_.note(*next, records_->threads());
  if (next != nullptr && (next->record.type != perfdata::RecordType::Exit || next->thread == nullptr)) return true;
  for (Stream& stream : streams_) {
    // A CPU's trace may have other threads, whose maps are yet to come.
    const bool has_ended = next == nullptr || (stream.queue->cpu < 0 && stream.queue->tid == next->thread->tid);
    if (stream.is_timed || !has_ended) continue;
    if (stream.has_operation) foresee_programs(stream);
    while (stream.has_operation) {
      if (sink.is_full()) return false;
      emit(stream, sink);
    }
    tell_gaps(stream, sink);
  }
  if (next == nullptr && earlier_programs_.has_been_unsure()) {
    session_.diagnostics().note(
        "without time stamps, some operations could be from before or after an exec, and lack the names that differ; "
        "record with ts_enable=1");
  }
  return true;
}

bool SpeDecoder::decode_before(const session::Item* next, SampleSink& sink) {
  ++calls_;
  const auto is_due = [next](uint64_t time) { return next == nullptr || time < next->time; };
  while (!turns_.empty() && is_due(turns_.top().first)) {
    if (sink.is_full()) return false;
    const size_t index = turns_.top().second;
    turns_.pop();
    Stream& stream = streams_[index];
    do {
      emit(stream, sink);
    } while (stream.has_operation && is_due(stream.time) && !sink.is_full() &&
             (turns_.empty() || Turn{stream.time, index} < turns_.top()));
    if (stream.has_operation) turns_.emplace(stream.time, index);
  }
  return decode_timeless(next, sink);
}

}  // namespace
}  // namespace spe

std::unique_ptr<Decoder> make_spe_decoder(session::Session& session, const TraceDescription& description,
                                          const TraceOptions& options) {
  auto decoder = std::make_unique<spe::SpeDecoder>(session, description, options);
  return decoder->makes_samples() ? std::move(decoder) : nullptr;
}

}  // namespace perfly::itrace
