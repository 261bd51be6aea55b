#include "samples/calls/call_stage.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "perfdata/side_band.h"
#include "samples/calls/held_calls.h"
#include "samples/interval.h"
#include "samples/kernel/stage_parts.h"
#include "samples/off_cpu.h"
#include "tracepoint/format.h"

namespace perfly::samples {
namespace {

constexpr size_t kMostOpenCalls = 1 << 14;  // of one thread and function
// A return probe fires after `ret` has taken its address from the stack, or before.
constexpr uint64_t kReturnAddressSize = 8;

const tracepoint::Field* field_of_event(const perfdata::Event& event, std::string_view name) {
  return event.format != nullptr ? event.format->field(name) : nullptr;
}

bool is_call_argument(const tracepoint::Field& field) {
  return !field.name.starts_with("common_") && !field.name.starts_with("__") && field.name != "stack_pointer" &&
         field.name != "frame_pointer";
}

// A probe's pointers are plain numbers, which only its print format tells from others.
bool is_probed_pointer(const tracepoint::Format& format, const tracepoint::Field& field) {
  return field.type == "u64" && format.print_format.find(" " + field.name + "=0x%Lx") != std::string::npos;
}

class CallStage final : public session::Stage {
 public:
  CallStage(Query& query, std::vector<CallPair> pairs, CallConsumer consumer)
      : query_(query), view_(query), consumer_(std::move(consumer)), roles_(query.header().events.size()) {
    event_ = derive_from_tracepoint(query, kCallEvent, pairs.front().begin);
    query.events()[event_].weighs_time = true;
    declare_own_attributes();
    for (CallPair& pair : pairs) add_kind(std::move(pair));
    has_switches_ = has_switch_records(query.header());
  }

  void advance(session::Batch& batch) override {
    for (size_t at = 0, count = batch.items.size(); at < count; ++at) {
      batch.prefetch_after(batch.items[at]);
      const session::Item item = batch.items[at];  // emitting moves them
      last_time_ = std::max(last_time_, item.time);
      if (!item.is_sample()) {
        take_side_band(item, batch);
      } else if (item.event->index < roles_.size() && !roles_[item.event->index].empty()) {
        view_.move_to(item, &batch);
        if (!view_.is_intact()) continue;
        for (const Role& role : roles_[item.event->index])
          role.begins ? begin(role.kind, batch) : end(role.kind, batch);
      }
    }
  }

  void finish(session::Batch& batch) override { close_all(CallEnding::Open, batch); }

 private:
  struct Kind {
    std::string name;
    const tracepoint::Field *begin_stack, *begin_frame, *end_stack, *begin_key, *end_key, *result;
    std::vector<std::pair<size_t, tracepoint::Field>> arguments;  // with their places
    bool nests = true;  // a key names one call at a time, and a thread makes one system call at a time
  };
  struct Role {
    uint32_t kind;
    bool begins;
  };
  struct OpenCall : Interval {
    uint64_t stack;  // 0 if unknown
    uint64_t waited_before;
    // A later call was further out. It may yet return, from a stack of its own as a coroutine does.
    bool seems_left = false;
    size_t held_before = 0;  // how many calls its lane held when it began
  };
  // The calls of one kind in one thread, or with one key. Without a stack pointer, only a call's return shows that it
  // was not left before the next began. So those that return inside it are held, with the depth that they have at most.
  struct LaneCalls {
    std::vector<OpenCall> open;
    HeldCalls held;
  };
  struct Waiting {
    uint64_t total = 0, since = 0;
  };
  using Lane = std::pair<uint32_t, uint64_t>;  // a kind, and a thread or a key

  void declare_own_attributes() {
    using Type = ValueType::Kind;
    const auto declare = [&](const char* name, const char* meaning, ValueType type) {
      query_.attributes().declare(query_.header().events[event_], name, meaning, type);
    };
    declare("callee", "The function that was called, or the event that started the call", {Type::Text});
    declare("ending", "returned, unwound, open, lost or unstarted", {Type::Text});
    declare("depth", "How many calls of the same function it lies in", {Type::Integer, 4});
    declare("duration_ns", "How long the call took, or had taken when the recording ended", {Type::Integer, 8});
    declare("running_ns", "How much of that its thread had a CPU", {Type::Integer, 8});
    declare("waiting_ns", "How much of that it had none", {Type::Integer, 8});
    declare("result", "What the call returned", {Type::Integer, 8, true});
  }

  void add_kind(CallPair pair) {
    const perfdata::Event &begin = query_.header().events[pair.begin], &end = query_.header().events[pair.end];
    for (const perfdata::Event* event : {&begin, &end}) {
      const bool lacks_key = !pair.key.empty() && field_of_event(*event, pair.key) == nullptr;
      const bool lacks_time = !event->attr.samples(perfdata::sample_bit::kTime);
      require_every_hit(query_, *event, lacks_key ? "the field " + pair.key : lacks_time ? "times" : "");
    }
    Kind& kind = kinds_.emplace_back(Kind{std::move(pair.name), field_of_event(begin, "stack_pointer"),
                                          field_of_event(begin, "frame_pointer"), field_of_event(end, "stack_pointer"),
                                          field_of_event(begin, pair.key), field_of_event(end, pair.key),
                                          field_of_event(end, "ret")});
    kind.nests =
        kind.begin_key == nullptr && !begin.name.starts_with("raw_syscalls:") && !begin.name.starts_with("syscalls:");
    // A return without a start of its own kind could be paired with nothing.
    if (kind.begin_stack == nullptr && kind.begin_frame == nullptr) kind.end_stack = nullptr;
    roles_[pair.begin].push_back({static_cast<uint32_t>(kinds_.size() - 1), true});
    roles_[pair.end].insert(roles_[pair.end].begin(), {static_cast<uint32_t>(kinds_.size() - 1), false});
    for (size_t at = 0; begin.format != nullptr && at < begin.format->fields.size(); ++at) {
      tracepoint::Field field = begin.format->fields[at];
      if (is_probed_pointer(*begin.format, field)) field.kind = tracepoint::FieldKind::Pointer;
      if (is_call_argument(field)) kind.arguments.emplace_back(place_of(field), field);
    }
  }

  // Functions share an argument that has one name and one type.
  size_t place_of(const tracepoint::Field& field) {
    const std::pair argument(field.name, attribute_of(field).type);
    const auto known = std::ranges::find(arguments_, argument);
    if (known != arguments_.end()) return kFirstCallArgument + (known - arguments_.begin());
    std::string name = field.name;
    while (query_.attributes().find_own(name)) name.insert(0, "arg_");
    query_.attributes().declare(query_.header().events[event_], name, "An argument of the call", argument.second);
    arguments_.push_back(argument);
    return kFirstCallArgument + arguments_.size() - 1;
  }

  uint64_t number_of(const tracepoint::Field* field) {
    return field != nullptr ? field->value(view_.values().raw).integer : 0;
  }

  // The idle task has one id on all CPUs.
  static uint64_t thread_key(Tid tid, int32_t cpu) {
    return raw(tid) != 0 ? static_cast<uint32_t>(raw(tid)) : uint64_t{1} << 32 | static_cast<uint32_t>(cpu);
  }

  LaneCalls& lane_of(uint32_t kind, const tracepoint::Field* key) {
    return lanes_[{kind, key != nullptr ? number_of(key) : thread_key(view_.thread().tid, view_.head().cpu)}];
  }

  uint64_t waited(Tid tid, uint64_t now) const {
    const auto found = waiting_.find(tid);
    if (found == waiting_.end()) return 0;
    return found->second.total +
           (found->second.since != 0 && now > found->second.since ? now - found->second.since : 0);
  }

  session::MadeSample new_call(const Kind& kind) {
    session::MadeSample sample(query_.header().events[event_], view_.thread().shared_from_this(), view_.values());
    sample.declared.resize(kFirstCallArgument + arguments_.size());
    sample.declared[kCallee] = text_value(kind.name);
    sample.detach();
    return sample;
  }

  // Marks the calls that lie deeper in the stack, and ends the one whose place a new call has taken.
  void note_stack(std::vector<OpenCall>& lane, uint64_t stack, session::Batch& batch) {
    for (size_t end = lane.size(); end > 0 && lane[end - 1].stack <= stack; --end) {
      const size_t at = end - 1;
      lane[at].seems_left = true;
      if (lane[at].stack != stack) continue;
      emit(std::move(lane[at]), CallEnding::Unwound, batch);
      lane.erase(lane.begin() + static_cast<ptrdiff_t>(at));
    }
  }

  // A call that began without a stack may get one later: see record/calls/call_reader.h.
  void take_chain(const Kind& kind, session::MadeSample& call) {
    if (view_.values().callchain.empty() || !call.values.callchain.empty()) return;
    call.values.callchain = view_.values().callchain;
    call.values.misc = view_.values().misc;           // which tells how the chain ends
    call.thread = view_.thread().shared_from_this();  // an interpreter's frames are named only now
    call.detach();
    read_arguments(kind, call);
  }

  static void read_arguments(const Kind& kind, session::MadeSample& call) {
    for (const auto& [place, field] : kind.arguments) call.declared[place] = field.value(call.values.raw);
  }

  void begin(uint32_t index, session::Batch& batch) {
    const Kind& kind = kinds_[index];
    LaneCalls& calls = lane_of(index, kind.begin_key);
    std::vector<OpenCall>& lane = calls.open;
    const uint64_t stack =
        kind.begin_frame != nullptr ? number_of(kind.begin_frame) + kReturnAddressSize : number_of(kind.begin_stack);
    if (view_.head().period == 0 && view_.has(perfdata::sample_bit::kPeriod)) {
      const auto open = std::ranges::find(lane, stack, &OpenCall::stack);
      return open != lane.end() ? take_chain(kind, open->sample) : void();
    }
    if (stack != 0) note_stack(lane, stack, batch);
    if (lane.size() >= (kind.nests ? kMostOpenCalls : 1)) close(calls, CallEnding::Unwound, batch);
    session::MadeSample sample = new_call(kind);
    read_arguments(kind, sample);
    const auto outer =
        stack == 0 ? lane.rend()
                   : std::find_if(lane.rbegin(), lane.rend(), [](const OpenCall& call) { return !call.seems_left; });
    sample.declared[kCallDepth] =
        unsigned_value(outer != lane.rend() ? outer->sample.declared[kCallDepth].integer + 1 : 0);
    lane.push_back({{std::move(sample)}, stack, has_switches_ ? waited(view_.thread().tid, view_.item().time) : 0});
    lane.back().held_before = calls.held.size();
  }

  void end(uint32_t index, session::Batch& batch) {
    const Kind& kind = kinds_[index];
    LaneCalls& calls = lane_of(index, kind.end_key);
    std::vector<OpenCall>& lane = calls.open;
    const uint64_t stack = number_of(kind.end_stack);
    const auto found = std::find_if(lane.rbegin(), lane.rend(), [&](const OpenCall& call) {
      return stack == 0 || stack - call.stack <= kReturnAddressSize;
    });
    if (found == lane.rend()) return emit({{new_call(kind)}, 0, 0}, CallEnding::Unstarted, batch);

    std::for_each(lane.rbegin(), found, [](OpenCall& inner) { inner.seems_left = true; });
    if (kind.result != nullptr && kind.result->is_integer())
      found->sample.declared[kCallResult] = signed_value(static_cast<int64_t>(number_of(kind.result)));
    if (kind.end_stack != nullptr) take_chain(kind, found->sample);
    const size_t outer_calls = lane.rend() - found - 1;
    const bool is_held = found->stack == 0 && outer_calls != 0;
    if (is_held) found->sample.declared[kCallDepth] = unsigned_value(outer_calls);
    OpenCall call = std::move(*found);
    lane.erase(std::prev(found.base()));
    if (lane.empty()) release_held(calls, batch);
    emit(std::move(call), CallEnding::Returned, batch, view_.item().time, is_held ? &calls.held : nullptr);
    if (lane.empty() && kind.end_key != nullptr) lanes_.erase({index, number_of(kind.end_key)});
  }

  void emit(OpenCall&& call, CallEnding ending, session::Batch& batch, uint64_t end = 0, HeldCalls* held = nullptr) {
    Interval& interval = call;
    std::vector<Value>& values = interval.sample.declared;
    values[kCallEnding] = text_value(kCallEndingWords[raw(ending)]);
    if (const uint64_t start = interval.sample.values.time;
        ending == CallEnding::Returned || ending == CallEnding::Open) {
      const uint64_t length = std::max(start, end) - start;
      interval.length.add(query_.time_window(), start, start + length);
      values[kCallDuration] = unsigned_value(length);
      if (has_switches_) {
        const uint64_t waiting = std::min(waited(interval.sample.thread->tid, end) - call.waited_before, length);
        values[kCallRunning] = unsigned_value(length - waiting);
        values[kCallWaiting] = unsigned_value(waiting);
      }
    }
    interval.sample.values.raw = {};
    held != nullptr ? held->add(std::move(interval), held_file_) : deliver(std::move(interval), batch);
  }

  // The calls that are still open will not return, so no other lies inside them.
  void release_held(LaneCalls& calls, session::Batch& batch) {
    if (calls.held.size() == 0) return;
    size_t released = 0, left_open = 0;
    std::exchange(calls.held, {}).release(held_file_, [&](Interval&& call) {
      while (left_open < calls.open.size() && calls.open[left_open].held_before <= released) ++left_open;
      uint64_t& depth = call.sample.declared[kCallDepth].integer;
      depth -= std::min<uint64_t>(depth, left_open);
      ++released;
      deliver(std::move(call), batch);
    });
  }

  void deliver(Interval&& interval, session::Batch& batch) {
    std::move(interval).emit(query_.header().events[event_], query_.time_window(), consumer_ ? for_consumer_ : batch);
    if (for_consumer_.items.empty()) return;
    consumer_(for_consumer_);
    for_consumer_.items.clear();
    for_consumer_.made.clear();
  }

  void close(LaneCalls& calls, CallEnding ending, session::Batch& batch) {
    release_held(calls, batch);
    for (OpenCall& call : std::exchange(calls.open, {})) {
      const CallEnding own = call.seems_left ? CallEnding::Unwound : ending;
      emit(std::move(call), own, batch, last_time_);
    }
  }

  // In the order of the lanes, so that the output is always the same.
  void close_all(CallEnding ending, session::Batch& batch) {
    std::vector<Lane> order;
    order.reserve(lanes_.size());
    for (const auto& [lane, calls] : lanes_) order.push_back(lane);
    std::ranges::sort(order);
    for (const Lane& lane : order) close(lanes_[lane], ending, batch);
    lanes_.clear();
  }

  void take_side_band(const session::Item& item, session::Batch& batch) {
    using perfdata::RecordType;
    const RecordType type = item.record.type;
    if (type == RecordType::Lost) return close_all(CallEnding::Lost, batch);
    if (item.thread == nullptr) return;
    const Tid tid = item.thread->tid;
    if (type == RecordType::Switch || type == RecordType::SwitchCpuWide) {
      Waiting& waiting = waiting_[tid];
      waiting = {waited(tid, item.time), (item.record.misc & perfdata::misc_bit::kSwitchOut) != 0 ? item.time : 0};
    } else if (type == RecordType::Exit) {
      for (uint32_t kind = 0; kind < kinds_.size(); ++kind) {
        if (kinds_[kind].begin_key != nullptr) continue;
        if (auto lane = lanes_.extract({kind, thread_key(tid, 0)})) close(lane.mapped(), CallEnding::Unwound, batch);
      }
      // A call with a key may outlast its thread, which then has no CPU for the rest of it.
      if (std::ranges::any_of(kinds_, [](const Kind& kind) { return kind.begin_key != nullptr; })) {
        waiting_[tid] = {waited(tid, item.time), item.time};
      } else {
        waiting_.erase(tid);
      }
    }
  }

  Query& query_;
  SampleView view_;
  CallConsumer consumer_;
  session::Batch for_consumer_;
  uint32_t event_ = 0;
  std::deque<Kind> kinds_;                // samples point to their names
  std::vector<std::vector<Role>> roles_;  // by event; ends come first
  std::vector<std::pair<std::string, ValueType>> arguments_;
  absl::flat_hash_map<Lane, LaneCalls> lanes_;
  HeldCallFile held_file_;
  absl::flat_hash_map<Tid, Waiting> waiting_;
  bool has_switches_ = false;
  uint64_t last_time_ = 0;
};

}  // namespace

std::unique_ptr<session::Stage> make_call_stage(Query& query, std::vector<CallPair> pairs, CallConsumer consumer) {
  return std::make_unique<CallStage>(query, std::move(pairs), std::move(consumer));
}

std::vector<Attribute> call_arguments(const Query& query) {
  std::vector<Attribute> arguments;
  const perfdata::Event* event = query.header().events.find_by_name(kCallEvent);
  for (const Attribute& attribute : query.attributes().own()) {
    if (event != nullptr && attribute.only_event == event->index && attribute.first_index >= kFirstCallArgument)
      arguments.push_back(attribute);
  }
  return arguments;
}

}  // namespace perfly::samples
