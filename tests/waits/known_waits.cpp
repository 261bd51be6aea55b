// Waits of known kinds. In each, one thread waits in a function named waits_for_…, and the main thread sees it asleep,
// lets kHeld pass, and ends the wait in a function named ends_…. The arguments name the ones to run.
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#define KEPT __attribute__((noipa))

std::mutex accounts_lock, ledger_lock, jobs_lock;
std::condition_variable jobs_ready;
bool is_closing = false;
std::atomic<int> calls_made;  // counted after each call, so that none is a tail call

void wait_until_asleep(int tid) {
  const std::string path = "/proc/" + std::to_string(tid) + "/stat";
  for (char text[256] = ""; std::strstr(text, ") S ") == nullptr; sched_yield()) {
    const int file = open(path.c_str(), O_RDONLY);
    text[read(file, text, sizeof text - 1)] = '\0';
    close(file);
  }
}

KEPT void holds_on() {
  constexpr int kHeld = 30'000;
  calls_made += usleep(kHeld);
}

template <class Function>
std::thread start_asleep(const char* name, Function function) {
  std::atomic<int> tid = 0;
  std::thread thread([&tid, name, function] {
    pthread_setname_np(pthread_self(), name);
    tid = gettid();
    function();
  });
  while (tid == 0) sched_yield();
  wait_until_asleep(tid);
  return thread;
}

template <class Wait, class End>
void run_pair(Wait wait, End end) {
  std::thread waiter = start_asleep("waiter", wait);
  holds_on();
  end();
  waiter.join();
}

KEPT void waits_for_lock(std::mutex& lock) {
  lock.lock();
  ++calls_made;
}
KEPT void ends_lock(std::mutex& lock) {
  lock.unlock();
  ++calls_made;
}
KEPT void waits_for_byte(int descriptor) {
  char byte = 0;
  calls_made += static_cast<int>(read(descriptor, &byte, 1));
}
KEPT void ends_byte(int descriptor) { calls_made += static_cast<int>(write(descriptor, "x", 1)); }
KEPT void waits_for_events(int descriptor) {
  const int instance = epoll_create1(0);
  epoll_event event{.events = EPOLLIN};
  epoll_ctl(instance, EPOLL_CTL_ADD, descriptor, &event);
  calls_made += epoll_wait(instance, &event, 1, -1);
}
KEPT void waits_for_file(int descriptor) { calls_made += flock(descriptor, LOCK_EX); }
KEPT void waits_for_child(int pid) { calls_made += waitpid(pid, nullptr, 0); }
KEPT void waits_for_thread(pthread_t thread) { calls_made += pthread_join(thread, nullptr); }
KEPT void waits_for_jobs() {
  std::unique_lock guard(jobs_lock);
  while (!is_closing) jobs_ready.wait(guard);
}

void contend() {
  accounts_lock.lock();
  run_pair([] { waits_for_lock(accounts_lock), accounts_lock.unlock(); }, [] { ends_lock(accounts_lock); });
}

// Returns the client's end and the server's. The server's port is the lower one, as it is outside tests.
std::pair<int, int> connect_sockets() {
  const int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  int port = 20000;
  do address.sin_port = htons(++port);
  while (bind(listener, generic, sizeof address) != 0 && port < 30000);
  if (listen(listener, 1) != 0 || connect(client, generic, sizeof address) != 0) std::abort();
  std::printf("port %d\n", port);
  return {client, accept(listener, nullptr, nullptr)};
}

// first waits for second's lock, and second for the pipe, which the main thread writes.
void make_chain() {
  int ends[2] = {};
  calls_made += pipe(ends);
  std::thread second = start_asleep("second", [&] {
    ledger_lock.lock();
    waits_for_byte(ends[0]);
    ends_lock(ledger_lock);
  });
  std::thread first = start_asleep("first", [] { waits_for_lock(ledger_lock), ledger_lock.unlock(); });
  holds_on();
  ends_byte(ends[1]);
  first.join();
  second.join();
}

// One connection, which two threads hand to each other twice. `turn` is whose it is.
std::condition_variable connection_free, reply_ready;
int turn = 0;
std::atomic<int> client_tids[2], waits_begun;

KEPT void waits_for_connection(int own_turn) {
  std::unique_lock guard(jobs_lock);
  while (turn != own_turn) ++waits_begun, connection_free.wait(guard);
}
KEPT void ends_connection() {
  jobs_lock.lock(), ++turn, jobs_lock.unlock();
  connection_free.notify_all();
  ++calls_made;
}
KEPT void takes_turns(int first_turn) {
  constexpr int kLastTurn = 4;
  client_tids[first_turn] = gettid();
  for (int own_turn = first_turn; own_turn <= kLastTurn; own_turn += 2) {
    waits_for_connection(own_turn);
    if (own_turn == kLastTurn) break;
    while (waits_begun <= own_turn) sched_yield();
    wait_until_asleep(client_tids[1 - first_turn]);
    holds_on();
    ends_connection();
  }
}

// A worker takes a job and awaits a reply to it, twice. The main thread ends each wait, and `turn` counts them.
KEPT void waits_for_next_job(int own_turn) {
  std::unique_lock guard(jobs_lock);
  while (turn != own_turn) ++waits_begun, jobs_ready.wait(guard);
}
KEPT void waits_for_reply(int own_turn) {
  std::unique_lock guard(jobs_lock);
  while (turn != own_turn) ++waits_begun, reply_ready.wait(guard);
}
KEPT void serves(int job) {
  waits_for_reply(job + 1);
  ++calls_made;
}
KEPT void works() {
  client_tids[0] = gettid();
  for (const int job : {1, 3}) waits_for_next_job(job), serves(job);
}
void answer_worker() {
  std::thread worker(works);
  for (int wait = 0; wait < 4; ++wait) {
    while (waits_begun <= wait) sched_yield();
    wait_until_asleep(client_tids[0]);
    holds_on();
    jobs_lock.lock(), ++turn, jobs_lock.unlock();
    (wait % 2 == 0 ? jobs_ready : reply_ready).notify_all();
  }
  worker.join();
}

// The main thread spins, and so wakes the other within microseconds: at times before that has left its CPU.
void wake_at_once() {
  constexpr int kWaits = 3000;
  int ends[2] = {};
  calls_made += pipe(ends);
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  const int own_cpu = sched_getcpu();
  const std::jthread waiter([&] {
    pthread_setname_np(pthread_self(), "waiter");
    CPU_CLR(own_cpu, &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
    while (waits_begun++ < kWaits) waits_for_byte(ends[0]);
  });
  cpu_set_t only{};
  CPU_SET(own_cpu, &only);
  sched_setaffinity(0, sizeof only, &only);
  for (int wait = 0; wait < kWaits; ++wait) {
    while (waits_begun <= wait) continue;
    for (int delay = wait % 1000; delay > 0; --delay) ++calls_made;
    ends_byte(ends[1]);
  }
}

KEPT void waits_for_result(std::future<int>& result) { calls_made += result.get(); }

void run(const std::string& name) {
  int ends[2] = {};
  if (name == "lock") {
    contend();
  } else if (name == "pipe") {
    calls_made += pipe(ends);
    run_pair([&] { waits_for_byte(ends[0]); }, [&] { ends_byte(ends[1]); });
  } else if (name == "socket" || name == "epoll") {
    std::tie(ends[0], ends[1]) = connect_sockets();
    run_pair([&] { (name == "epoll" ? waits_for_events : waits_for_byte)(ends[0]); }, [&] { ends_byte(ends[1]); });
  } else if (name == "flock") {
    for (int& end : ends) end = open("locked file", O_CREAT | O_RDWR, 0600);
    flock(ends[1], LOCK_EX);
    run_pair([&] { waits_for_file(ends[0]); }, [&] { close(ends[1]); });
  } else if (name == "child") {
    const int parent = getpid(), child = fork();
    if (child == 0) wait_until_asleep(parent), holds_on(), _exit(0);
    waits_for_child(child);
  } else if (name == "join") {
    pthread_t thread{};
    pthread_create(&thread, nullptr, [](void* none) { return wait_until_asleep(getpid()), holds_on(), none; }, nullptr);
    waits_for_thread(thread);
  } else if (name == "pool") {
    std::vector<std::thread> workers(8);
    for (std::thread& worker : workers) worker = start_asleep("worker", waits_for_jobs);
    contend();
    jobs_lock.lock(), is_closing = true, jobs_lock.unlock();
    jobs_ready.notify_all();
    for (std::thread& worker : workers) worker.join();
  } else if (name == "turns") {
    const std::jthread first(takes_turns, 0), second(takes_turns, 1);
  } else if (name == "replies") {
    answer_worker();
  } else if (name == "future") {
    std::promise<int> promise;
    std::future<int> result = promise.get_future();
    run_pair([&] { waits_for_result(result); }, [&] { promise.set_value(1); });
  } else if (name == "hasty") {
    wake_at_once();
  } else if (name == "chain") {
    make_chain();
  } else if (name == "stdin") {
    std::puts("ready");
    std::fflush(stdout);
    waits_for_byte(STDIN_FILENO);
  }
}

int main(int count, char** words) {
  for (int index = 1; index < count; ++index) run(words[index]);
}
