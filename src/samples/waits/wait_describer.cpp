#include "samples/waits/wait_describer.h"

#include <fmt/format.h>

#include "perfdata/extension.h"
#include "session/variable_names.h"
#include "symbols/runtime_code.h"

namespace perfly::samples {
namespace {

Value text_if_known(std::string_view text) { return text.empty() ? Value() : text_value(text); }
Value site_of(const WaitStack* stack) {
  return stack != nullptr && !stack->own_functions.empty() ? text_value(stack->own_functions.front()) : Value();
}

struct WaitAttribute {
  const char* name;
  const char* meaning;
  ValueType type;
  Value (*get)(const Wait&);
};

constexpr ValueType kWaitText{ValueType::Kind::Text};
// clang-format off
constexpr WaitAttribute kWaitAttributes[] = {
  {"cause", "What the thread waited for", kWaitText,
   [](const Wait& wait) { return text_value(wait.state == ThreadState::Running ? "running" : name_of(wait.cause)); }},
  {"waited_on", "The lock, file, peer or child", kWaitText, [](const Wait& wait) { return text_if_known(wait.waited_on); }},
  {"call", "The system call that it waited in", kWaitText, [](const Wait& wait) { return text_if_known(wait.call); }},
  {"state", "Whether it slept or was ready to run", kWaitText,
   [](const Wait& wait) { return text_value(name_of(wait.state)); }},
  {"idle", "Whether it waited for work", {ValueType::Kind::Boolean, 1},
   [](const Wait& wait) { return unsigned_value(wait.is_idle ? 1 : 0); }},
  {"wait_site", "The program's own innermost function", kWaitText, [](const Wait& wait) { return site_of(wait.stack); }},
  {"waker", "The name of the thread that ended the wait", kWaitText,
   [](const Wait& wait) { return text_if_known(wait.waker); }},
  {"waker_tid", "That thread", {ValueType::Kind::Integer, 4, true},
   [](const Wait& wait) { return wait.waker_tid != Tid::None ? signed_value(raw(wait.waker_tid)) : Value(); }},
  {"waker_site", "Its own innermost function", kWaitText, [](const Wait& wait) { return site_of(wait.waker_stack); }},
  {"waker_stack", "Its functions, the outermost first", kWaitText,
   [](const Wait& wait) { return wait.waker_stack != nullptr ? text_value(wait.waker_stack->folded) : Value(); }},
};
// clang-format on

std::vector<Value> attribute_values_of(const Wait& wait) {
  std::vector<Value> values;
  values.reserve(std::size(kWaitAttributes));
  for (const WaitAttribute& attribute : kWaitAttributes) values.push_back(attribute.get(wait));
  return values;
}

bool waits_for_work(WaitCause cause) {
  return cause == WaitCause::Condition || cause == WaitCause::Poll || cause == WaitCause::Signal;
}

// The sample must own its chain. What follows the dropped entries becomes the top, after the marker of the kernel.
void drop_top_frames(session::MadeSample& sample, size_t count) {
  perfdata::U64Array& chain = sample.values.callchain;
  if (count == 0 || chain.size() <= count + 1 || chain[0] != perfdata::chain_marker::kKernel) return;
  uint8_t* const first = sample.storage.data() + (chain.bytes().data() - sample.storage.data());
  std::copy_n(first, 8, first + 8 * count);
  chain = {first + 8 * count, chain.size() - count, chain.order()};
}

}  // namespace

WaitDescriber::WaitDescriber(Query& query, uint32_t event)
    : query_(query), event_(event), view_(query, {.inlined = query.options().stacks.inlined}) {
  for (const WaitAttribute& attribute : kWaitAttributes)
    query.attributes().declare(query.header().events[event], attribute.name, attribute.meaning, attribute.type);
}

void WaitDescriber::begin_batch(session::Batch& batch) {
  auto& attached = batch.attach<BatchWaits>();
  attached.waits.clear();
  attached.ended_threads.clear();
}

WaitStack* WaitDescriber::stack_of(const session::Item& item) {
  view_.move_to(item);
  frames_in_hand_ = &view_.stack();
  return stacks_.find(*frames_in_hand_);
}

Wait WaitDescriber::describe_in_place(const session::MadeSample& sample, const perfdata::WaitFacts& facts) {
  const session::Item item{{}, sample.layout, sample.thread.get(), sample.values.time, &sample};
  return conclude(*sample.thread, facts, stack_of(item));
}

Wait WaitDescriber::describe(session::MadeSample& sample, const perfdata::WaitFacts& facts) {
  const Wait wait = describe_in_place(sample, facts);
  sample.detach();
  if (const WaitStack* stack = wait.stack) {
    const session::StackFrame& own = frames_in_hand_->frames[stack->own_frame];
    perfdata::Sample& values = sample.values;
    values.misc = values.misc - raw(values.mode) + raw(own.mode);
    values.mode = own.mode;
    values.ip = own.address;
    const auto dropped = std::span(frames_in_hand_->frames).first(stack->scheduler_frames);
    drop_top_frames(sample,
                    std::ranges::count_if(dropped, [](const auto& entry) { return !entry.frame->is_inlined(); }));
  }
  return wait;
}

Wait WaitDescriber::describe_without_stack(const session::Thread& thread, const perfdata::WaitFacts& facts) {
  return conclude(thread, facts, nullptr);
}

Wait WaitDescriber::conclude(const session::Thread& thread, const perfdata::WaitFacts& facts, const WaitStack* stack) {
  using enum WaitCause;
  Wait wait{facts.cause, facts.state, facts.is_idle, keep(facts.subject), keep(facts.call), stack};
  if (stack != nullptr && wait.cause != Cpu) {
    if (wait.call.empty()) wait.call = keep(stack->call);
    if (wait.cause == Unknown || stack->kernel_overrules_call) {
      wait.cause = stack->in_kernel == Unknown && stack->has_kernel_names ? Other : stack->in_kernel;
      wait.is_idle = waits_for_work(wait.cause);
      if (wait.cause == Stopped) wait.state = ThreadState::Stopped;
      if (wait.cause == PageFault) wait.waited_on = {};
      if (stack->kernel_overrules_call) return wait;
    }
    const bool is_futex = wait.cause == Futex || (wait.cause == Lock && facts.futex != Address{});
    const bool is_runtimes = stack->in_runtime != Unknown && (is_futex || wait.cause == Poll || wait.cause == Sleep);
    if (is_runtimes || is_futex) {
      const WaitCause named = is_runtimes ? stack->in_runtime : stack->in_libraries;
      wait.cause = wait.cause == Lock || named == Unknown ? Lock : named;
      wait.is_idle = waits_for_work(wait.cause) && !stack->awaits_result;
      wait.waited_on = keep(stack->subject);
    }
    if (wait.is_idle) wait.is_idle = idle_places_.begin(thread.tid, wait);
  }
  if (facts.futex != Address{}) conclude_futex(thread, facts.futex, wait);
  return wait;
}

void WaitDescriber::conclude_futex(const session::Thread& thread, Address futex, Wait& wait) {
  KnownFutex& known = futexes_[{thread.space.code_version(), futex}];
  if (known.name.empty()) {
    const std::string variable = session::variable_name_at(thread.space, futex);
    known.name = keep(variable.empty() ? fmt::format("{:#x}", raw(futex)) : variable);
  }
  if (wait.stack == nullptr && known.with_stack) {
    wait.cause = known.with_stack->cause;
    wait.is_idle = known.with_stack->is_idle;
    wait.waited_on = known.with_stack->waited_on;
  } else if (known.name.starts_with("_PyRuntime+")) {
    // The interpreter's own frames are not in the stack, but the GIL lies in this variable.
    wait.cause = WaitCause::Lock;
    wait.is_idle = false;
    wait.waited_on = keep("the GIL");
  } else if (wait.waited_on.empty() && wait.cause != WaitCause::Sleep && wait.cause != WaitCause::Child) {
    wait.waited_on = known.name;
  }
  if (wait.stack != nullptr) known.with_stack = wait;
}

Wakeup WaitDescriber::describe_wakeup(const session::Item& wakeup, const perfdata::WakeupFacts& facts) {
  return {wakeup.time,
          raw(wakeup.thread->tid) > 0 ? wakeup.thread->tid : Tid::None,
          keep(facts.waker_name),
          stack_of(wakeup),
          {.cause = facts.ready.cause, .is_idle = facts.ready.is_idle, .subject = keep(facts.ready.subject)}};
}

void WaitDescriber::add_waker(Wait& wait, const Wakeup& wakeup) {
  WaitStack* stack = wakeup.stack;
  if (wait.cause == WaitCause::Poll && wakeup.ready.cause != WaitCause::Unknown) {
    wait.cause = wakeup.ready.cause;
    wait.is_idle = was_idle_at_[{wait.stack, wait.cause}] = wakeup.ready.is_idle;
    wait.waited_on = wakeup.ready.subject;
  } else if (wait.cause == WaitCause::Poll && stack != nullptr && stack->delivers != WaitCause::Unknown) {
    wait.cause = stack->delivers;
    // A wake-up that races with the start of the wait may lack its file. It is taken to be like the one before.
    wait.is_idle = wait.stack != nullptr && was_idle_at_[{wait.stack, wait.cause}];
  }
  // Only the kernel's frames tell a waker from a thread that was merely interrupted.
  if (stack == nullptr || !stack->has_kernel_names) return;
  wait.waker = !stack->interrupt.empty() ? keep(stack->interrupt) : wakeup.waker_name;
  if (!stack->interrupt.empty()) return;
  wait.waker_stack = stack;
  if (stack->folded.empty())
    stack->folded = fmt::format("{}", fmt::join(stack->functions.rbegin(), stack->functions.rend(), ";"));
  wait.waker_tid = wakeup.waker_tid;
  if (wait.cause == WaitCause::Condition && wait.is_idle) wait.is_idle = idle_places_.end_by_waker(wait);
}

session::MadeSample WaitDescriber::stand_in(const session::Thread& thread, int32_t cpu, const Wait& wait) {
  // No recorded address space reaches such a version.
  constexpr uint64_t kFirstVersion = uint64_t{1} << 56, kSize = 16;
  const bool is_by_state = wait.cause == WaitCause::Unknown || wait.cause == WaitCause::Cpu;
  const std::string_view name = is_by_state ? name_of(wait.state) : name_of(wait.cause);
  const size_t count = stand_in_addresses_.size();
  const auto [entry, is_new] =
      stand_in_addresses_.try_emplace(name, Address{perfdata::kFirstMadeUpAddress + kSize * count});
  const Address address = entry->second;
  if (is_new) {
    const auto [object, code] = query_.objects().runtime("wait");
    const std::string function = fmt::format("[{}]", name);
    const symbols::RuntimeFrame frame{function};
    stand_ins_.map({address, Address{raw(address) + kSize}, raw(code.add(kSize, {&frame, 1})), &object, true},
                   kFirstVersion + count);
  }
  auto in_stand_ins = std::make_shared<session::Thread>(thread);
  in_stand_ins->space = stand_ins_;
  const uint64_t chain[] = {perfdata::chain_marker::kUser, raw(address)};
  session::MadeSample sample(query_.header().events[event_], std::move(in_stand_ins),
                             {.ip = address,
                              .pid = thread.pid,
                              .tid = thread.tid,
                              .cpu = cpu,
                              .misc = raw(perfdata::CpuMode::User),
                              .mode = perfdata::CpuMode::User,
                              .callchain = {reinterpret_cast<const uint8_t*>(chain), std::size(chain), kHostOrder}});
  sample.detach();
  return sample;
}

void WaitDescriber::emit(Interval interval, const Wait& wait, session::Batch& batch) const {
  interval.sample.declared = attribute_values_of(wait);
  const size_t before = batch.items.size();
  std::move(interval).emit(query_.header().events[event_], query_.time_window(), batch);
  if (batch.items.size() != before) batch.attach<BatchWaits>().waits.emplace_back(batch.items.back().made, wait);
}

void WaitDescriber::emit_whole(session::MadeSample sample, const Wait& wait, session::Batch& batch) const {
  sample.declared = attribute_values_of(wait);
  batch.emit(query_.header().events[event_], std::move(sample));
  batch.attach<BatchWaits>().waits.emplace_back(batch.items.back().made, wait);
}

}  // namespace perfly::samples
