#include "stack/thread_holder.h"

#include <elf.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <algorithm>
#include <future>
#include <map>
#include <thread>

#include "base/clock.h"

namespace perfly::stack {
namespace {

#if defined(__x86_64__)
constexpr unsigned long long kUserCodeOf32Bit = 0x23;

// These fail with EINTR at any stop, and have done nothing by then; those of sockets only with a timeout.
constexpr long kCallsThatFailAtStop[] = {
    SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2,   SYS_semop,          SYS_semtimedop, SYS_io_getevents,
    SYS_accept,     SYS_accept4,     SYS_read,           SYS_readv,          SYS_recvfrom,   SYS_recvmsg,
    SYS_recvmmsg,   SYS_write,       SYS_writev,         SYS_sendto,         SYS_sendmsg,    SYS_sendmmsg,
    SYS_sendfile,   SYS_splice,      SYS_io_uring_enter, SYS_rt_sigtimedwait};

// A running thread may enter such a call just as it is stopped. With this result the kernel makes the call again,
// unless a signal's handler runs first: then EINTR is right.
void restart_failed_call(Tid tid, const user_regs_struct& registers) {
  constexpr long kRestartUnlessHandled = -514;
  if (static_cast<long>(registers.rax) == -EINTR && registers.cs != kUserCodeOf32Bit &&
      std::ranges::count(kCallsThatFailAtStop, static_cast<long>(registers.orig_rax)) != 0) {
    ptrace(PTRACE_POKEUSER, raw(tid), offsetof(user_regs_struct, rax), kRestartUnlessHandled);
  }
}

std::optional<HeldThread> read_held_thread(Tid tid, bool is_our_stop) {
  user_regs_struct all{};
  if (ptrace(PTRACE_GETREGS, raw(tid), nullptr, &all) != 0) return std::nullopt;
  if (is_our_stop) restart_failed_call(tid, all);
  HeldThread held{{.register_mask = kGeneralRegisters,
                   .registers = {all.rax, all.rbx, all.rcx, all.rdx, all.rsi, all.rdi, all.rbp, all.rsp, all.rip,
                                 all.r8, all.r9, all.r10, all.r11, all.r12, all.r13, all.r14, all.r15},
                   .is_32_bit = all.cs == kUserCodeOf32Bit},
                  {.stack_pointer = all.rsp, .pc = all.rip}};
  if (const auto number = static_cast<int32_t>(all.orig_rax); number >= 0) {
    using Arguments = std::array<uint64_t, 6>;
    held.point.call = {number, held.registers.is_32_bit
                                   ? Arguments{all.rbx, all.rcx, all.rdx, all.rsi, all.rdi, all.rbp}
                                   : Arguments{all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9}};
  }
  return held;
}
#elif defined(__aarch64__)
std::optional<HeldThread> read_held_thread(Tid tid, bool /*is_our_stop*/) {
  user_regs_struct all{};
  iovec room{&all, sizeof all};
  if (ptrace(PTRACE_GETREGSET, raw(tid), NT_PRSTATUS, &room) != 0 || room.iov_len != sizeof all) return std::nullopt;
  HeldThread held{{.register_mask = kGeneralRegisters, .registers = {std::begin(all.regs), std::end(all.regs)}},
                  {.stack_pointer = all.sp, .pc = all.pc}};
  held.registers.registers.insert(held.registers.registers.end(), {all.sp, all.pc});
  return held;
}
#else
std::optional<HeldThread> read_held_thread(Tid /*tid*/, bool /*is_our_stop*/) { return std::nullopt; }
#endif

// A thread must get a CPU to stop. So the next is asked meanwhile, but not while one is waiting to be released.
class Holder {
 public:
  Holder(std::span<const Tid> tids, const std::function<void(size_t, HeldThread)>& read)
      : tids_(tids), read_(read), held_(tids.size()) {}

  std::vector<std::optional<uint64_t>> run() {
    constexpr uint64_t kBetweenRequests = 200'000;
    prctl(PR_SET_TIMERSLACK, 1);
    for (size_t next = 0;;) {
      if (release_one()) continue;
      const uint64_t waited = monotonic_time() - last_request_;
      if (next < tids_.size() && (asked_.empty() || waited > kBetweenRequests)) {
        ask(next++);
      } else if (asked_.empty() || is_hopeless(waited)) {
        return std::move(held_);
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(waited < kBetweenRequests ? 10 : 100));
      }
    }
  }

 private:
  void ask(size_t index) {
    const int tid = raw(tids_[index]);
    if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) != 0) return;
    asked_[tid] = index;
    ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
    last_request_ = monotonic_time();
  }

  bool is_hopeless(uint64_t waited) const {
    constexpr uint64_t kPatienceWithSleepers = 100'000'000, kPatience = 10'000'000'000;
    const auto can_stop = [](const auto& entry) {
      const auto status = capture::read_thread_status(Tid{entry.first});
      return status && status->state != 'D' && status->state != 'Z';
    };
    return waited > kPatience || (waited > kPatienceWithSleepers && std::ranges::none_of(asked_, can_stop));
  }

  bool release_one() {
    constexpr int kOfThisThread = __WALL | __WNOTHREAD | WNOHANG | WEXITED | WSTOPPED;
    siginfo_t news{};
    // WNOWAIT leaves a signal with its thread, where it would be lost if perfly were killed before passing it on.
    if (waitid(P_ALL, 0, &news, kOfThisThread | WNOWAIT) != 0 || news.si_pid == 0) return false;
    const uint64_t seen = monotonic_time();
    const auto asked = asked_.extract(news.si_pid);
    if (news.si_code != CLD_TRAPPED) return waitid(P_PID, news.si_pid, &news, kOfThisThread), true;

    const bool is_signal = news.si_status >> 8 == 0;
    const bool is_our_stop = news.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP);
    std::optional<HeldThread> thread = asked ? read_held_thread(Tid{news.si_pid}, is_our_stop) : std::nullopt;
    if (thread) read_(asked.mapped(), std::move(*thread));
    ptrace(PTRACE_DETACH, news.si_pid, nullptr, static_cast<long>(is_signal ? news.si_status : 0));
    if (thread) held_[asked.mapped()] = monotonic_time() - seen;
    return true;
  }

  std::span<const Tid> tids_;
  const std::function<void(size_t, HeldThread)>& read_;
  std::vector<std::optional<uint64_t>> held_;
  std::map<int, size_t> asked_;
  uint64_t last_request_ = 0;
};

}  // namespace

std::vector<std::optional<uint64_t>> hold_each(std::span<const Tid> tids,
                                               const std::function<void(size_t, HeldThread)>& read) {
  // A thread that never stops cannot be detached, but it is when the thread that traces it ends.
  return std::async(std::launch::async, [&] { return Holder(tids, read).run(); }).get();
}

bool is_resumed_unnoticed(std::string_view call) {
  constexpr std::string_view kCalls[] = {"futex",           "futex_time64", "futex_waitv",   "nanosleep",
                                         "clock_nanosleep", "poll",         "ppoll",         "select",
                                         "pselect6",        "wait4",        "waitid",        "pause",
                                         "flock",           "fcntl",        "rt_sigsuspend", "restart_syscall"};
  return std::ranges::count(kCalls, call) != 0;
}

}  // namespace perfly::stack
