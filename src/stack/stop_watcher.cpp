#include "stack/stop_watcher.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/kernel/system_files.h"
#include "symbols/process_stat.h"

namespace perfly::stack {

bool is_cut_short_by_stop(const syscalls::Call& call) {
  constexpr std::string_view kCalls[] = {"write",    "writev",   "pwritev2",   "sendto", "sendmsg",  "sendmmsg",
                                         "recvmmsg", "sendfile", "sendfile64", "splice", "vmsplice", "socketcall"};
  const std::string_view name = call.signature->name;
  if (name == "recvfrom") return (call.registers[3] & MSG_WAITALL) != 0;
  if (name == "recvmsg") return (call.registers[2] & MSG_WAITALL) != 0;
  return std::ranges::count(kCalls, name) != 0;
}

StopWatcher::StopWatcher(Tid tid)
    : tid_(tid), start_time_(monotonic_time()), at_start_(read_activity()), at_last_sleep_(at_start_) {}

StopWatcher::Activity StopWatcher::read_activity() const {
  const symbols::ProcessStat stat(tid_);
  const std::string status = try_read_file(fmt::format("/proc/{}/status", raw(tid_))).value_or("");
  return {stat[symbols::StatField::UserTicks], stat[symbols::StatField::SystemTicks],
          parse_unsigned(capture::keyed_value(status, "voluntary_ctxt_switches")).value_or(0)};
}

StopWatcher::Verdict StopWatcher::look(const SeenSleeps& seen) {
  // A tick is 10 ms, and the first may be all but over.
  constexpr uint64_t kCalmTicks = 2, kCalmTicksAfterTransfer = 10, kMostTicks = 25, kEnoughSleeps = 20;
  constexpr uint64_t kPatience = 10'000'000'000;
  const Activity now = read_activity();
  if (now.sleeps != at_last_sleep_.sleeps) at_last_sleep_ = now;
  const bool transfers = seen.in_transfers != 0;
  if (now.user_ticks >= at_last_sleep_.user_ticks + (transfers ? kCalmTicksAfterTransfer : kCalmTicks) ||
      (!transfers && seen.in_others >= kEnoughSleeps)) {
    return Verdict::Stop;
  }
  const bool has_run_long =
      now.user_ticks + now.system_ticks >= at_start_.user_ticks + at_start_.system_ticks + kMostTicks;
  if (!has_run_long && monotonic_time() - start_time_ < kPatience) return Verdict::Wait;
  const bool may_be_in_one_call = now.user_ticks == at_start_.user_ticks && seen.in_others == 0;
  return transfers || may_be_in_one_call ? Verdict::Leave : Verdict::Stop;
}

}  // namespace perfly::stack
