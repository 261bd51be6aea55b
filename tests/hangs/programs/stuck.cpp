// Hangs in the way that its argument names. Each thread is named after the function that it hangs in.
#include <alloca.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#define KEPT [[gnu::noipa]]

namespace bank {
std::mutex accounts;
struct Ledger {
  long entries[5];
  std::recursive_mutex lock;
} ledger;
}  // namespace bank

std::mutex abandoned, twice, queue_lock;
std::shared_mutex catalog;
std::condition_variable work_arrived;
pthread_mutex_t robust, inheriting;
// What a mutex would hold, beside a futex that is none.
int lookalike[10] = {2, 0, 0, 1};
std::atomic<long> progress;

bool is_deep;

// More than a sample has of a stack.
KEPT void below_large_frame(const std::function<void()>& body) {
  volatile char padding[100000] = {};
  body();
  progress += padding[0];
}

static void start(const char* name, const std::function<void()>& body) {
  std::thread([=] {
    pthread_setname_np(pthread_self(), name);
    is_deep ? below_large_frame(body) : body();
  }).detach();
}

// A disturbed call ends the program.
static void never_returns(long result) {
  dprintf(1, "returned %ld\n", result);
  _exit(1);
}

template <class First, class Second>
KEPT void transfer(First& first, Second& second, std::barrier<>& both) {
  const std::lock_guard one(first);
  both.arrive_and_wait();
  const std::lock_guard other(second);
}

static void deadlock() {
  static std::barrier<> both(3);
  start("deposit", [] { transfer(bank::accounts, bank::ledger.lock, both); });
  start("withdraw", [] { transfer(bank::ledger.lock, bank::accounts, both); });
  both.arrive_and_wait();
  for (int count = 0; count < 3; ++count) start("audit", [] { bank::accounts.lock(); });
}

static void locks() {
  static std::mutex* const on_heap = new std::mutex;
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&robust, &kind);
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
  pthread_mutex_init(&inheriting, &kind);
  pthread_mutex_lock(&robust);
  pthread_mutex_lock(&inheriting);
  on_heap->lock();
  catalog.lock();
  lookalike[2] = getpid();
  std::thread([] { abandoned.lock(); }).join();

  start("robust", [] { pthread_mutex_lock(&robust); });
  start("inheriting", [] { pthread_mutex_lock(&inheriting); });
  start("heap", [] { on_heap->lock(); });
  start("reader", [] { catalog.lock_shared(); });
  start("writer", [] { catalog.lock(); });
  start("abandoned", [] { abandoned.lock(); });
  start("lookalike", [] { syscall(SYS_futex, lookalike, 128, 2, nullptr); });
  start("twice", [] { twice.lock(), twice.lock(); });
  start("condition", [] {
    std::unique_lock lock(queue_lock);
    work_arrived.wait(lock, [] { return false; });
  });
  start("join", [main_thread = pthread_self()] {
    std::thread sleeper([] { pthread_setname_np(pthread_self(), "joined"), pause(); });
    sleeper.join();
  });
}

KEPT void in_epoll(int epoll) {
  epoll_event events[2000];  // several pages, with whatever earlier calls have left there
  never_returns(epoll_wait(epoll, events, 2000, -1));
}

KEPT void with_alloca(int epoll, int count) {
  never_returns(epoll_wait(epoll, static_cast<epoll_event*>(alloca(count * sizeof(epoll_event))), count, -1));
}

KEPT void leave_stale_frames(int depth) {
  volatile char padding[100] = {};
  if (depth > 0) leave_stale_frames(depth - 1 + padding[0]);
  ++progress;
}

KEPT void in_write(int pipe_end) {
  const std::string data(1 << 20, 'x');
  never_returns(write(pipe_end, data.data(), data.size()));
}

KEPT void in_read(int descriptor) {
  char byte = 0;
  dprintf(1, "read %zd\n", read(descriptor, &byte, 1));
  pause();
}

KEPT void in_depth(int depth) {
  volatile char padding[200] = {};
  depth > 0 ? in_depth(depth - 1 + padding[0]) : never_returns(pause());
  ++progress;
}

// Nothing tells which of the return addresses above the buffer is that of this call.
static void hidden_caller() {
  static void (*volatile function)(int, int) = with_alloca;
  start("alloca", [] { leave_stale_frames(200), function(epoll_create1(0), 100), ++progress; });
}

static void calls() {
  static int ends[2];
  static const int epoll = epoll_create1(0), listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* const general = reinterpret_cast<sockaddr*>(&address);
  static const int client = socket(AF_INET, SOCK_STREAM, 0);
  epoll_event readable{EPOLLIN, {}};
  if (pipe(ends) || bind(listener, general, size) || listen(listener, 1) || getsockname(listener, general, &size) ||
      connect(client, general, size) || epoll_ctl(epoll, EPOLL_CTL_ADD, client, &readable)) {
    abort();
  }
  dprintf(1, "%d\n", ntohs(address.sin_port));
  start("epoll", [] { leave_stale_frames(200), in_epoll(epoll); });
  start("alloca", [] { leave_stale_frames(200), with_alloca(epoll, 100), ++progress; });
  start("write", [] { in_write(ends[1]); });
  start("read", [] { in_read(0); });
  start("open", [] { never_returns(open("fifo", O_RDONLY)); });
  start("flock", [] { never_returns(flock(open("locked", O_RDONLY), LOCK_EX)); });
  start("sleep", [] { never_returns(sleep(100000)); });
  start("deep", [] { in_depth(3000); });
  start("poll", [] {
    pollfd entry{client, POLLIN, 0};
    never_returns(poll(&entry, 1, 100000000));
  });
}

KEPT void spin() {
  for (;;) ++progress;
}

// Always about to enter a call that a stop would make fail.
KEPT void enter_epoll() {
  const int epoll = epoll_create1(0);
  const timespec moment{0, 1000};
  for (epoll_event event;;) {
    if (const long result = syscall(SYS_epoll_pwait2, epoll, &event, 1, &moment, nullptr, 0)) never_returns(result);
  }
}

// Each signal must arrive before raise() returns.
KEPT void raise_signals() {
  static volatile std::sig_atomic_t arrived;
  std::signal(SIGUSR1, [](int) { arrived = 1; });
  for (;;) {
    arrived = 0;
    std::raise(SIGUSR1);
    if (!arrived) never_returns(0);
  }
}

// Each call moves far more than fits, so it is nearly always partly done.
constexpr long kTransferSize = 4 << 20;

static void check_transfer(long result, bool is_first) {
  if (result != kTransferSize) never_returns(result);
  if (is_first) dprintf(1, "moved\n");
}

KEPT void write_much(int descriptor) {
  const std::string data(kTransferSize, 'x');
  for (bool is_first = true;; is_first = false) check_transfer(write(descriptor, data.data(), kTransferSize), is_first);
}

KEPT void receive_much(int descriptor) {
  std::string data(kTransferSize, 0);
  for (bool is_first = true;; is_first = false)
    check_transfer(recv(descriptor, data.data(), kTransferSize, MSG_WAITALL), is_first);
}

static void transfers() {
  static int ends[2], sockets[2];
  if (pipe(ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets)) abort();
  start("pipe", [] { write_much(ends[1]); });
  start("drain", [] {
    for (char part[4096]; read(ends[0], part, sizeof part) > 0;) ++progress;
  });
  start("socket", [] { write_much(sockets[0]); });
  start("receive", [] { receive_much(sockets[1]); });
}

// The parent of a vfork sleeps uninterruptibly, here until the input ends.
KEPT void in_vfork() {
  char byte = 0;
  if (vfork() == 0) _exit(syscall(SYS_read, 0, &byte, 1));  // NOLINT
  ++progress;
}

KEPT void await_work() {
  std::unique_lock lock(queue_lock);
  work_arrived.wait(lock, [] { return false; });
}

int main(int word_count, char** words) {
  const std::string scene = words[1];
  is_deep = words[word_count - 1] == std::string("deep");
  if (scene == "transfers") transfers();
  if (scene == "deadlock") deadlock();
  if (scene == "locks") locks();
  if (scene == "calls") calls();
  if (scene == "hidden") hidden_caller();
  if (scene == "fork" && twice.try_lock() && fork() == 0) twice.lock();
  if (scene == "vfork") start("vfork", in_vfork);
  if (scene == "spin") start("spin", spin);
  if (scene == "restless") start("epoll", enter_epoll), start("signals", raise_signals);
  for (int count = scene == "pool" ? std::atoi(words[2]) : 0; count > 0; --count) start("worker", await_work);
  if (scene == "leaderless") start("read", [] { in_read(0); }), pthread_exit(nullptr);
  for (;;) pause();
}
