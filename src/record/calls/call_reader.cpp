#include "record/calls/call_reader.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/process_bytes.h"
#include "capture/kernel/perf_event.h"
#include "capture/process/target.h"
#include "perfdata/record.h"
#include "record/calls/call_plan.h"
#include "record/calls/replaced_returns.h"
#include "record/probe/stack_probe.h"

namespace perfly::record {
namespace {

uint32_t own_pid_namespace() {
  struct stat status{};
  if (stat("/proc/self/ns/pid", &status) != 0) throw Error::from_errno("/proc/self/ns/pid", errno);
  return status.st_ino;
}

// The state in which a uretprobe finds a thread is that of its caller's call instruction, but for the program counter.
void move_back_into_call(UserSnapshot& user, uint64_t function) {
#if defined(__aarch64__)
  constexpr size_t kProgramCounter = 32;
#else
  constexpr size_t kProgramCounter = 8;
#endif
  if (user.registers.empty()) return;
  --user.registers[kProgramCounter];
  user.returned_from = function;
}

// A program belongs to the tracepoint, whichever event it is put on. Since Linux 6.10, a task that ends with an
// inherited copy of that event takes the program off again, and waits some 40 ms for it. So the program gets an event
// that is not inherited, and never enabled. It is one of a measured task, since it plants a uprobe's traps there.
FileDescriptor open_program_carrier(const capture::OpenEvent& event) {
  perfdata::Attr attr{.type = event.spec.attr.type, .config = event.spec.attr.config};
  attr.set(perfdata::AttrFlag::Disabled);
  for (const capture::Descriptor& place : event.descriptors) {
    if (FileDescriptor carrier = capture::open_perf_event(attr, raw(place.tid), place.cpu)) return carrier;
  }
  throw Error::from_errno("opening " + event.spec.name + " for a BPF program", errno);
}

}  // namespace

CallReader::CallReader(std::span<const capture::OpenEvent> events, const capture::CaptureOptions& options, Pid command,
                       StackProbe& probe)
    : probe_(probe),
      settings_{.slowest = static_cast<uint32_t>(options.sampling.calls->slowest.value_or(0)),
                .pid_namespace = own_pid_namespace(),
                .command = static_cast<uint32_t>(raw(command))},
      ring_(probe.map_descriptor("call_hits")) {
  std::vector<const capture::EventSpec*> all;
  for (const capture::OpenEvent& event : events) all.push_back(&event.spec);
  for (const capture::OpenEvent& event : events) {
    const capture::EventSpec& spec = event.spec;
    if (const std::optional<call_probe> plan = plan_call_probe(spec, all, options)) {
      const uint32_t number = events_.size();
      if (!probe.update("call_probes", &number, &*plan)) throw Error::from_errno("describing a probe to BPF", errno);
      events_.push_back({&event, *plan});
      links_.push_back(probe.attach("perfly_call", open_program_carrier(event).get(), number));
    } else if (spec.unwinding && !spec.unwinding->has_chosen_size && spec.bpf_program < 0) {
      // Only the kernel knows whether `perfly probe` made a tracepoint.
      const bool is_system_wide = options.target.is_system_wide();
      const FileDescriptor carrier = open_program_carrier(event);
      FileDescriptor link = probe.attach("perfly_probe_stack", carrier.get(), is_system_wide);
      links_.push_back(link ? std::move(link) : probe.attach("perfly_tracepoint_stack", carrier.get(), is_system_wide));
    }
    if (!links_.empty() && !links_.back()) throw Error::from_errno("attaching a BPF program to " + spec.name, errno);
  }
}

void CallReader::set_enabled(bool is_enabled) {
  const uint32_t key = 0;
  settings_.is_enabled = is_enabled;
  if (!probe_.update("call_settings", &key, &settings_)) throw Error::from_errno("setting up BPF", errno);
}

uint64_t CallReader::take_marked(Round& out) {
  while (const call_hit* hit = ring_.next()) take(*hit, out.emplace_back());
  ring_.release();
  if (open_.size() <= next_sweep_) return latest_time_;
  // Threads may end in the middle of a call.
  constexpr size_t kFewOpenCalls = 4096;
  absl::erase_if(open_, [](const auto& call) { return capture::process_of(Tid(call.second.tid)) == Pid::None; });
  next_sweep_ = 2 * open_.size() + kFewOpenCalls;
  return latest_time_;
}

void CallReader::take(const call_hit& hit, CapturedRecord& out) {
  const WrittenEvent& event = events_[hit.probe];
  out.time = hit.time;
  latest_time_ = std::max<uint64_t>(latest_time_, hit.time);
  out.bytes = encode_sample(hit, 1);
  if (!event.probe.is_return) {
    open_.insert_or_assign(key_of(hit), hit);
    return;
  }
  open_.erase(key_of(hit));
  if (!hit.has_stack) return;
  if (auto kept = stacks_.extract({Tid(hit.tid), hit.time})) out.user = std::move(kept.mapped());
  if (event.opened->spec.probe->on_return) move_back_into_call(out.user, hit.start_ip);
}

std::string CallReader::encode_sample(const call_hit& hit, uint64_t period) const {
  const auto& [opened, probe] = events_[hit.probe];
  const bool is_uretprobe = opened->spec.probe->on_return;
  // kCallSampleType, and then the raw data.
  struct {
    perfdata::RecordType type;
    uint16_t misc, size;
    uint64_t id, ip;
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu, reserved;
    uint64_t period, chain_length;
    uint32_t raw_size;
    uint16_t common_type, common_flags;
    uint32_t common_pid;
    char fields[8 * (2 + kMostCallFields) + 4];
  } sample{.type = perfdata::RecordType::Sample,
           .misc = raw(perfdata::CpuMode::User),
           .id = opened->descriptors.front().id,
           .ip = hit.ip,
           .pid = hit.pid,
           .tid = hit.tid,
           .time = hit.time,
           .cpu = hit.cpu,
           .period = period,
           .common_type = static_cast<uint16_t>(opened->spec.attr.config),
           .common_pid = hit.tid};
  char* end = sample.fields;
  const auto append = [&end](uint64_t value, size_t size) {
    std::memcpy(end, &value, size);  // BPF is built only for little-endian machines
    end += size;
  };
  if (is_uretprobe) append(hit.start_ip, 8);
  append(hit.ip, 8);
  for (size_t place = 0; place < probe.field_count; ++place) append(hit.fields[place], probe.fields[place].size);
  const char* start = reinterpret_cast<const char*>(&sample);
  sample.size = (end - start + 7) / 8 * 8;
  sample.raw_size = sample.size - offsetof(decltype(sample), common_type);
  return {start, sample.size};
}

void CallReader::copy_stacks_of_open_calls() {
  constexpr size_t kMostCopies = 256;  // the oldest may have been left by exceptions, and so not be among the slowest
  std::vector<call_hit> open;
  open.reserve(open_.size());
  for (const auto& [key, start] : open_) open.push_back(start);
  std::ranges::sort(open, {}, &call_hit::time);
  for (const call_hit& start : open) {
    if (settings_.slowest == 0 || open_stacks_.size() == kMostCopies) break;
    if (UserSnapshot user = copy_stack(start); !user.stack.empty()) open_stacks_.emplace_back(start, std::move(user));
  }
}

UserSnapshot CallReader::copy_stack(const call_hit& start) const {
  constexpr uint64_t kMostCopied = 1 << 20;
  const auto [stack_pointer, frame_pointer, link_register, task] = start.start;
  // The masks are those of sample_regs_user.
#if defined(__aarch64__)
  UserSnapshot user{uint64_t{15} << 29, {frame_pointer, link_register, stack_pointer, start.ip}};
#else
  UserSnapshot user{0x1c0, {frame_pointer, stack_pointer, start.ip}};
#endif
  user.stack = read_process_bytes(Tid(start.tid), stack_pointer, kMostCopied);
  const uint32_t key = 0;
  replaced_returns returns{};
  if (probe_.run("perfly_list_returns", task) && probe_.lookup("listed_returns", &key, &returns))
    restore_return_addresses(returns, stack_pointer, user);
  return user;
}

void CallReader::take_stacks_of_open_calls(uint64_t time, Round& out) {
  for (auto& [start, user] : std::exchange(open_stacks_, {})) {
    const auto open = open_.find(key_of(start));
    if (open == open_.end() || open->second.time != start.time) continue;
    start.time = time;
    out.push_back({time, encode_sample(start, 0), std::move(user)});
  }
}

}  // namespace perfly::record
