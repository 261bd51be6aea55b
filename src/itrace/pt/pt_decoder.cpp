// Each CPU's or thread's trace is a queue. Its pieces are walked ahead on all threads, the earliest of any queue first,
// and the queues' samplers take turns by time:
//
//     chunks ─► stretches ─► pieces ─► WalkerPool ─► paths ─► PathSampler ─► samples
//                              ▲
//     records, read ahead ─► turns
#include "itrace/pt/pt_decoder.h"

#include <algorithm>
#include <queue>

#include "base/error.h"
#include "base/file.h"
#include "itrace/pt/path_sampler.h"
#include "itrace/pt/turn_log.h"
#include "itrace/pt/walker_pool.h"
#include "perfdata/side_band.h"
#include "symbols/jit/recorded_jit_files.h"

namespace perfly::itrace::pt {
namespace {

using perfdata::RecordType;

struct Queue {
  Queue(const TraceQueue& data, const MappedFile* file, Sampling& sampling)
      : cpu(data.cpu),
        tid(data.tid),
        cutter(join_chunks(data, sampling.settings.has_snapshots, sampling.settings.clock, file), sampling.settings),
        sampler(sampling, data.cpu) {}

  int32_t cpu;
  Tid tid;
  PieceCutter cutter;
  TurnLog turns;
  std::deque<std::unique_ptr<Walk>> walks;  // started, in order
  std::unique_ptr<Walk> sampled;            // whose path the sampler has
  PathSampler sampler;
  uint64_t released_until = 0;  // in the stretch that is being sampled
  // For a thread's trace without times, once the thread has ended: the rounds in which records of its code may yet
  // come.
  std::optional<unsigned> rounds_to_wait;
  Pid ended_in = Pid::None;

  bool knows_all_code() const { return rounds_to_wait == 0U; }
  bool needs_path() const { return !sampled || (sampler.has_ended() && sampled->walker.has_finished()); }
  bool has_ended() const { return needs_path() && walks.empty() && !cutter.has_more(); }
  uint64_t time() const {
    if (!needs_path()) return sampler.time();
    const Piece& next = walks.empty() ? cutter.peek() : walks.front()->walker.piece();
    return next.begins_stretch ? next.start_time : sampler.time();
  }
};

class PtDecoder final : public Decoder {
 public:
  PtDecoder(session::Session& session, const Settings& settings, const TraceOptions& options)
      : session_(session),
        sampling_{session.header().events, settings, options,
                  declare_events(session.recording().events(), settings, options),
                  LossReport(sampling_.options, session.diagnostics())} {
    const bool extends = std::ranges::any_of(sampling_.declared.extended, &std::optional<uint32_t>::has_value);
    sampling_.keeps_calls = options.call_chains || options.tracks_depth || (extends && options.adds_call_chains);
    sampling_.keeps_branches = options.branch_stacks || (extends && options.adds_branch_stacks);
    constexpr size_t kBranchesOfAnInterrupt = 1024;
    sampling_.kept_branches = options.branch_stack_size + (options.adds_branch_stacks ? kBranchesOfAnInterrupt : 0);
  }

  void begin(TraceData data, RecordsAround& records, unsigned jobs) override {
    constexpr unsigned kMostUsefulThreads = 8;  // the samplers keep up with no more
    file_ = std::move(data.file);
    records_ = &records;
    for (const TraceQueue& queue : data.queues) queues_.emplace_back(queue, file_.get(), sampling_);
    for (size_t index = 0; index < queues_.size(); ++index) {
      Queue& queue = queues_[index];
      note_turn(queue, 0, false);
      if (queue.cpu >= 0) queues_by_cpu_[queue.cpu].push_back(&queue);
      if (is_timed() && !queue.has_ended()) by_time_.emplace(queue.time(), index);
    }
    const unsigned threads = std::min(jobs, kMostUsefulThreads);
    most_ahead_ = threads == 1 ? 0 : 3 * threads;
    const std::string kcore = session_.recording().name() + "/kcore_dir/kcore";  // of `perf record --kcore`
    pool_.emplace(threads, is_regular_file(kcore) ? std::make_unique<symbols::Kcore>(kcore) : nullptr);
  }

  void foresee(const session::Item& item, std::optional<int32_t> switched_cpu) override {
    if (switched_cpu) note_switch(*switched_cpu, item.time);
    const RecordType type = item.record.type;
    if (!is_timed() && (type == RecordType::Exit || type == RecordType::FinishedRound || is_exec(item)))
      count_rounds(item);
    const bool may_change_threads = type == RecordType::Mmap || type == RecordType::Mmap2 || type == RecordType::Comm ||
                                    type == RecordType::Fork || type == RecordType::Ksymbol;
    if (!may_change_threads || item.thread == nullptr) return;
    for (Queue& queue : queues_) note_turn(queue, item.time, is_exec(item) && item.thread->tid == queue.tid);
  }

  bool decode_before(const session::Item* next, SampleSink& sink) override {
    if (!is_timed()) return decode_timeless(next, sink);
    const uint64_t limit = next != nullptr ? next->time : UINT64_MAX;
    while (!by_time_.empty() && (by_time_.top().first < limit || next == nullptr)) {
      if (sink.is_full()) return false;
      const size_t index = by_time_.top().second;
      by_time_.pop();
      // Among equal times, the queue that is running goes on.
      const uint64_t other = by_time_.empty() ? UINT64_MAX : by_time_.top().first;
      sample(queues_[index], other < limit ? other + 1 : limit, sink);
      if (!queues_[index].has_ended()) by_time_.emplace(queues_[index].time(), index);
    }
    return true;
  }

  bool replace(const session::Item& item, SampleSink& sink) override {
    if (item.thread == nullptr) return false;
    if (item.is_sample()) return extend_sample(item, sink);
    if (is_exec(item) && is_timed()) sampling_.history_of(*item.thread, -1)->forget();
    if (item.record.type == RecordType::Exit) sampling_.note_exit(*item.thread);
    constexpr size_t kAuxSize = 32;
    if (item.record.type == RecordType::Aux && item.record.size >= kAuxSize && !sampling_.settings.has_snapshots &&
        perfdata::parse_aux(item.record).is_truncated()) {
      const int32_t cpu = perfdata::parse_trailer(item.record, *item.event).cpu;
      sampling_.losses.add({LossCause::LostData, 0}, item.thread->shared_from_this(), cpu, item.time, sink);
    }
    return false;
  }

 private:
  bool is_timed() const { return sampling_.settings.is_timed; }

  // Records without times stay as the recorder has read them, one buffer after the other. So what another thread has
  // mapped may follow an EXIT record, but not by more than the rest of that round and the next.
  void count_rounds(const session::Item& item) {
    constexpr unsigned kRoundsOutOfOrder = 2;
    for (Queue& queue : queues_) {
      if (item.record.type == RecordType::FinishedRound) {
        if (queue.rounds_to_wait > 0U) --*queue.rounds_to_wait;
      } else if (is_exec(item)) {
        if (queue.rounds_to_wait && item.thread->pid == queue.ended_in) queue.rounds_to_wait = 0;
      } else if (is_end_of(queue, item) && !queue.rounds_to_wait) {
        queue.ended_in = item.thread->pid;
        queue.rounds_to_wait = item.time != 0 ? 0 : kRoundsOutOfOrder;
      }
    }
  }

  // A CPU's trace may go on with other threads, whose code is yet to come.
  static bool is_end_of(const Queue& queue, const session::Item& exit) {
    return queue.cpu < 0 && exit.thread != nullptr && exit.thread->tid == queue.tid;
  }

  void note_switch(int32_t cpu, uint64_t time) {
    const Tid running = records_->threads_ahead().cpu(cpu).tid;
    for (Queue* queue : queues_by_cpu_[cpu]) {
      if (!is_timed() && raw(running) > 0) {
        if (queue->tid == Tid::None) queue->tid = running;
        if (queue->tid != running) {
          session_.diagnostics().warn("without times, a CPU's trace is taken to be of one thread, though several ran");
        }
      }
      note_turn(*queue, time, false);
    }
  }

  void note_turn(Queue& queue, uint64_t time, bool is_exec) {
    if (!queue.cutter.has_more() || queue.knows_all_code()) return;
    RunningThreads& threads = records_->threads_ahead();
    if (!is_timed()) return queue.turns.add_timeless(threads.thread(Pid::None, queue.tid), is_exec);
    const RunningThreads::Cpu running = queue.cpu >= 0 ? threads.cpu(queue.cpu) : RunningThreads::Cpu{.tid = queue.tid};
    queue.turns.add({time, threads.thread(running.pid, running.tid), running.has_left}, queue.cutter.next_time());
  }

  // A thread's trace comes before its EXIT record, when all its code is known.
  bool decode_timeless(const session::Item* next, SampleSink& sink) {
    if (next != nullptr && (next->record.type != RecordType::Exit || next->thread == nullptr)) return true;
    for (Queue& queue : queues_) {
      if (next != nullptr && !is_end_of(queue, *next)) continue;
      while (!queue.has_ended()) {
        if (sink.is_full()) return false;
        sample(queue, UINT64_MAX, sink);
      }
    }
    return true;
  }

  void sample(Queue& queue, uint64_t stop_time, SampleSink& sink) {
    if (queue.needs_path()) {
      take_next_walk(queue);
    } else if (queue.sampler.has_ended()) {
      pool_->walk_on(*queue.sampled);
      queue.sampler.begin(queue.sampled->path);
    }
    queue.sampler.sample(stop_time, sink);
  }

  void take_next_walk(Queue& queue) {
    if (queue.sampled) retire(queue);
    if (queue.walks.empty()) start_walk(queue);
    queue.sampled = std::move(queue.walks.front());
    queue.walks.pop_front();
    --ahead_;
    while (ahead_ < most_ahead_) {
      Queue* earliest = is_timed() ? earliest_uncut() : &queue;
      if (earliest == nullptr || !earliest->cutter.has_more()) break;
      start_walk(*earliest);
    }
    pool_->wait_for(*queue.sampled);
    const Piece& piece = queue.sampled->walker.piece();
    if (piece.begins_stretch) queue.sampler.begin_stretch(piece.start_time, piece.stretch->follows_untold_loss);
    queue.sampler.begin(queue.sampled->path);
  }

  Queue* earliest_uncut() {
    Queue* earliest = nullptr;
    for (Queue& queue : queues_) {
      if (!queue.cutter.has_more()) continue;
      if (earliest == nullptr || queue.cutter.next_time() < earliest->cutter.next_time()) earliest = &queue;
    }
    return earliest;
  }

  void start_walk(Queue& queue) {
    Piece piece = queue.cutter.peek();
    const uint64_t end_time = is_timed() ? piece.end_time : UINT64_MAX;
    is_timed() ? records_->read_past(end_time) : records_->read_until([&] { return queue.knows_all_code(); });
    piece.turns = queue.turns.take(piece.start_time, end_time);
    queue.cutter.advance();
    const uint64_t switch_address = find_switch_address(*piece.turns.back().thread);
    Walk& walk =
        *queue.walks.emplace_back(std::make_unique<Walk>(std::move(piece), sampling_.settings, switch_address));
    if (!spare_steps_.empty()) {
      walk.path.steps = std::move(spare_steps_.back());
      spare_steps_.pop_back();
    }
    ++ahead_;
    pool_->start(walk);
  }

  void retire(Queue& queue) {
    constexpr uint64_t kReleasedAtOnce = 1 << 20;
    const Piece& piece = queue.sampled->walker.piece();
    if (piece.begins_stretch) queue.released_until = 0;
    if (file_ && (piece.end - queue.released_until >= kReleasedAtOnce || piece.end == piece.stretch->size())) {
      piece.stretch->release(std::exchange(queue.released_until, piece.end), piece.end, *file_);
    }
    spare_steps_.push_back(std::move(queue.sampled->path.steps));
    queue.sampled.reset();
  }

  // Only a CPU's trace of the kernel passes through it.
  uint64_t find_switch_address(const session::Thread& thread) {
    const Settings& settings = sampling_.settings;
    const session::Mapping& image = thread.kernel->image;
    const bool traces_kernel = !sampling_.events[settings.event].attr.has(perfdata::AttrFlag::ExcludeKernel);
    if (!settings.is_timed || !settings.is_per_cpu || !traces_kernel || image.object == nullptr) return 0;
    const auto [known, is_new] = switch_addresses_.try_emplace(image.object);
    if (!is_new) return known->second;
    uint64_t& address = known->second;
    image.object->for_each_symbol([&](const symbols::Symbol& symbol) {
      if (symbol.full_name() == "__switch_to") address = raw(symbol.start());
    });
    return address;
  }

  bool extend_sample(const session::Item& item, SampleSink& sink) {
    const std::vector<std::optional<uint32_t>>& extended = sampling_.declared.extended;
    const std::optional<uint32_t> index =
        item.event->index < extended.size() ? extended[item.event->index] : std::nullopt;
    std::optional<session::MadeSample> sample = index ? session::remake(item) : std::nullopt;
    if (!sample) return false;
    const TraceOptions& options = sampling_.options;
    const CallHistory& history = *sampling_.history_of(*item.thread, sample->values.cpu);
    if (options.adds_call_chains && !item.event->attr.samples(perfdata::sample_bit::kCallchain)) {
      sample->values.callchain =
          history.call_chain(raw(sample->values.ip), options.call_chain_size, sampling_.chain_words);
    }
    if (options.adds_branch_stacks && !item.event->attr.samples(perfdata::sample_bit::kBranchStack)) {
      const size_t later = is_user_address(raw(sample->values.ip)) ? history.branches_since_program() : 0;
      sample->values.branches = history.branch_stack(options.branch_stack_size, sampling_.branch_words, later);
    }
    sample->values.aux = {};
    sample->detach();
    sample->layout = &sampling_.events[*index];
    sink.batch().emit(sampling_.events[*index], std::move(*sample));
    return true;
  }

  session::Session& session_;
  Sampling sampling_;
  std::shared_ptr<const MappedFile> file_;
  RecordsAround* records_ = nullptr;
  std::deque<Queue> queues_;
  absl::flat_hash_map<int32_t, std::vector<Queue*>> queues_by_cpu_;
  std::priority_queue<std::pair<uint64_t, size_t>, std::vector<std::pair<uint64_t, size_t>>, std::greater<>> by_time_;
  size_t ahead_ = 0, most_ahead_ = 0;  // walks that have been started and not yet sampled
  std::vector<std::vector<Step>> spare_steps_;
  absl::flat_hash_map<const symbols::Object*, uint64_t> switch_addresses_;
  std::optional<WalkerPool> pool_;  // last, since its threads must end first
};

}  // namespace
}  // namespace perfly::itrace::pt

std::unique_ptr<perfly::itrace::Decoder> perfly::itrace::make_intel_pt_decoder(session::Session& session,
                                                                               const TraceDescription& description,
                                                                               const TraceOptions& options) {
  const std::optional<pt::Settings> settings = pt::read_settings(session.header(), description, options);
  if (!settings) {
    session.diagnostics().warn(
        "the recording's Intel PT is not decoded: it lacks the event that says how it was traced");
    return nullptr;
  }
  if (pt::library() == nullptr) {
    constexpr const char* kCause = "decoding Intel PT needs libipt 2 (Debian: libipt2), which is not installed";
    if (options.is_chosen) throw Error(ErrorKind::Unsupported, kCause);
    session.diagnostics().warn(kCause);
    return nullptr;
  }
  if (settings->has_unknown_packets) {
    session.diagnostics().warn(
        "PEBS records and Event Trace inside a trace are not decoded, and each makes a gap in it");
  }
  if (settings->is_timed) {
    session.objects().recorded_jit_files().counter_at = [clock = settings->clock](uint64_t time) {
      return clock.to_ticks(time - clock.zero);
    };
  }
  return std::make_unique<pt::PtDecoder>(session, *settings, options);
}
