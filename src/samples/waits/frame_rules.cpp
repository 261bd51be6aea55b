#include "samples/waits/frame_rules.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "samples/language.h"
#include "symbols/short_name.h"

namespace perfly::samples {
namespace {

using enum perfdata::WaitCause;

// In each table, the first row that any of the frames matches wins.

// These hold whatever the system call is.
constexpr FrameRule kOverrulingKernelFrames[] = {
    {"do_signal_stop ptrace_stop do_freezer_trap", Stopped},
    {"handle_mm_fault do_user_addr_fault do_page_fault exc_page_fault", PageFault},
    {"rwsem_down_* __mutex_lock* percpu_rwsem_wait __down_common", Lock},
    {"fifo_open", Pipe},
    {"wait_for_vfork_done", Child},
};

constexpr FrameRule kKernelFrames[] = {
    {"*futex*", Futex},
    {"*pipe_read *pipe_write pipe_wait*", Pipe},
    {"ep_poll do_epoll_wait do_sys_poll do_select core_sys_select eventfd_read inotify_read io_cqring_wait "
     "worker_thread smpboot_thread_fn kthread_worker_fn rescuer_thread rcu_gp_kthread",
     Poll},
    {"sock_* sk_wait_* sk_stream_wait_* inet_* inet6_* tcp_* udp_* unix_* __sys_connect __sys_accept*", Network},
    {"do_wait kernel_wait4 kernel_waitid", Child},
    {"*nanosleep* timerfd_read* msleep", Sleep},
    {"*sigsuspend *sigtimedwait *sys_pause", Signal},
    {"tty_read n_tty_*", Device},
    {"*locks_lock_* flock_lock_* fcntl_setlk* *semtimedop", Lock},
    {"io_schedule* *fsync* jbd2_* *wait_on_page* folio_wait_* submit_bio* balance_dirty_pages* xlog_* blk_*", Disk},
};

// Among the frames between the kernel and the program's own. A lock may be taken inside any other wait, so the locks
// that nothing else is built of come first, and last those that conditions are built of.
constexpr FrameRule kLibraryFrames[] = {
    {"take_gil", Lock, "the GIL"},
    {"*lll_lock_wait* *pthread_mutex_*lock *pthread_rwlock_* *Mutex::lock* *RwLock::read* *RwLock::write* "
     "runtime.lock2",
     Lock},
    // A Java thread parks on a futex of its own, whose address says nothing of the lock.
    {"ObjectMonitor::enter* ObjectMonitor::EnterI", Lock, "a monitor"},
    {"*locks.ReentrantLock.* *locks.ReentrantReadWriteLock$* *locks.StampedLock.*", Lock,
     "a java.util.concurrent lock"},
    {"*pthread_join *pthread_clockjoin* *pthread_timedjoin* std::thread::join *Thread::join *Thread.join "
     "Thread._wait_for_tstate_lock _shutdown *.waitFor",
     Child},
    {"JVM_Sleep* java.lang.Thread.sleep*", Sleep},
    {"*locks.AbstractQueuedSynchronizer$ConditionObject* *Condition.wait _worker", Condition},
    {"PosixSemaphore::wait*", Condition},  // HotSpot's own threads wait there for work
    {"java.util.concurrent.Semaphore*", Lock, "a Semaphore"},
    {"*pthread_cond_*wait* *pthread_barrier_wait std::condition_variable* *__atomic_futex* *__atomic_wait* "
     "*Condvar::wait* std::thread::park* *Parker::park* std::sync::mpsc::* std::sync::mpmc::* runtime.futexsleep",
     Condition},
};

// Among the same frames: conditions that are awaited in the middle of work, for a result or for room in a queue.
constexpr FrameRule kResultFrames[] = {
    {"std::future* std::shared_future* std::__basic_future* std::__future_base::* *mpsc::SyncSender*::send "
     "java.util.concurrent.*Future*.get java.util.concurrent.*Future.join java.util.concurrent.*BlockingQueue.put "
     "java.util.concurrent.*BlockingQueue.offer Future.result Future.exception as_completed Queue.put ApplyResult.get",
     Condition},
};

// Anywhere in the stack, for programs that wait for their own locks as they do for anything else.
constexpr FrameRule kRuntimeFrames[] = {
    {"XactLockTableWait LockTuple", Lock, "a row lock"}, {"ProcSleep", Lock, "a table or advisory lock"},
    {"LWLockAcquireOrWait", Lock, "the WAL write lock"}, {"LWLockAcquire LWLockWaitForVar", Lock, "a lightweight lock"},
    {"runtime.sysmon *StartIoThreadMain", Condition},
};

// For stacks without the kernel's part.
constexpr FrameRule kCallFrames[] = {
    {"*nanosleep", Sleep},
    {"*epoll_wait *epoll_pwait *poll *select", Poll},
    {"*wait4 *waitid", Child},
    {"*fsync *fdatasync", Disk},
    {"*recv *recvfrom *recvmsg *accept *accept4 *connect", Network},
};

constexpr FrameRule kWakerFrames[] = {
    {"sock_def_* sk_stream_write_space unix_write_space", Network},
    {"*pipe_write *pipe_read pipe_release", Pipe},
};

constexpr FrameRule kInterruptFrames[] = {
    {"hrtimer_wakeup process_timeout timerfd_tmrproc", Unknown, "(timer)"},
    {"*sysvec_* *common_interrupt do_IRQ *apic_timer_interrupt gic_handle_irq el[01]_interrupt run_ksoftirqd", Unknown,
     "(interrupt)"},
};

constexpr std::span<const FrameRule> kRuleTables[] = {
    kOverrulingKernelFrames, kKernelFrames, kLibraryFrames, kResultFrames,
    kRuntimeFrames,          kCallFrames,   kWakerFrames,   kInterruptFrames};
static_assert(std::size(kRuleTables) == kRuleTableCount);

constexpr std::string_view kSchedulerFrames =
    "schedule __schedule schedule_timeout schedule_hrtimeout_range* schedule_preempt_disabled preempt_schedule* "
    "perf_* __perf_* ___perf_*";
constexpr std::string_view kCallEntries[] = {"__x64_sys_", "__arm64_sys_", "__ia32_sys_", "__s390x_sys_", "__do_sys_"};

constexpr std::string_view kLibraryObjects =
    "libc.so* libc-2* libpthread* ld-* librt* libstdc++* libc++* libgcc_s* libgomp* libstd-* ?vdso? libjvm.so "
    "libjava.so "
    "libjli.so libnio.so libnet.so libpython* python python2* python3* libcoreclr.so libSystem.* libnode.so* libuv.so*";
constexpr std::string_view kLibraryFunctions =
    "std::* <std::* core::* <core::* alloc::* <alloc::* __gnu_cxx::* __gthread* parking_lot* absl::* java.* javax.* "
    "jdk.* sun.* runtime.* runtime/* internal/* syscall.* sync.* os.* net.* time.* __libc_* __futex* __lll_* __GI_* "
    "*pthread_* __syscall* syscall _start start_thread __clone* clone clone3";

// An inlined function's name may lack its namespace.
constexpr std::string_view kLibraryFiles =
    "/usr/include/* */include/c++/* /rustc/* */library/std/src/* */library/core/src/*";

bool matches_any_pattern(std::string_view patterns, const std::string& name) {
  return std::ranges::any_of(split(patterns, ' '), [&name](std::string_view pattern) {
    return fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0;
  });
}

std::string function_label(const session::Frame& frame) {
  const symbols::Symbol* function = frame.function();
  if (function == nullptr) {
    const std::string name = frame.object() != nullptr ? frame.object()->name() : "unknown";
    return name.starts_with('[') ? name : "[" + name + "]";
  }
  const std::string name = symbols::short_name(function->name());
  return name.substr(0, name.find('@'));  // a symbol's version
}

bool is_library_frame(const session::Frame& frame, const std::string& label) {
  const symbols::Object* object = frame.object();
  if (object == nullptr) return true;
  if (language_of(object, frame.symbol()) == "python") {
    const std::vector<symbols::SourceFrame> levels = object->source_frames(frame.offset());
    const std::string_view file = levels.empty() ? label : levels.back().file;
    const auto has = [file](std::string_view part) { return file.find(part) != std::string_view::npos; };
    return has("<frozen ") || (has("/lib/python3") && !has("-packages/"));
  }
  // A virtual machine's stubs have no class.
  if (object->is_jit() && object->language() == "java" && label.find('.') == std::string::npos) return true;
  return matches_any_pattern(kLibraryObjects, object->name()) ||
         object->path().find("/lib-dynload/") != std::string::npos || matches_any_pattern(kLibraryFunctions, label) ||
         matches_any_pattern(kLibraryFiles, std::string(frame.file()));
}

}  // namespace

KnownFunction::KnownFunction(const session::Frame& frame)
    : name(function_label(frame)), has_symbol(frame.symbol() != nullptr) {
  constexpr uint64_t kKernelHalf = uint64_t{1} << 63;
  in_kernel = frame.object() != nullptr ? frame.object()->in_kernel() : raw(frame.offset()) >= kKernelHalf;
  in_library = in_kernel || is_library_frame(frame, name);
  in_scheduler = in_kernel && matches_any_pattern(kSchedulerFrames, name);
  for (const std::string_view entry : kCallEntries) {
    if (name.starts_with(entry)) call = name.substr(entry.size());
  }
  for (size_t table = 0; table < kRuleTableCount; ++table) {
    const auto found = std::ranges::find_if(
        kRuleTables[table], [this](const FrameRule& rule) { return matches_any_pattern(rule.names, name); });
    if (found != kRuleTables[table].end()) first_rules[table] = &*found;
  }
}

FrameRule first_rule(RuleTable table, std::span<const KnownFunction* const> functions) {
  const FrameRule* first = nullptr;
  for (const KnownFunction* function : functions) {
    const FrameRule* rule = function->first_rules[raw(table)];
    if (rule != nullptr && (first == nullptr || rule < first)) first = rule;
  }
  return first != nullptr ? *first : FrameRule();
}

}  // namespace perfly::samples
