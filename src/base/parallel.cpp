#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

namespace perfly {
namespace {

// Stacks count against the data limit, and the default of 8 MiB would use it up on a large machine.
constexpr size_t kThreadStackSize = 2 << 20;

void* call_task(void* task) {
  (*static_cast<std::function<void()>*>(task))();
  return nullptr;
}

}  // namespace

unsigned available_cpus() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return CPU_SETSIZE;
  return std::max(CPU_COUNT(&cpus), 1);
}

void run_on_threads(unsigned threads, const std::function<void(unsigned)>& work) {
  std::mutex mutex;
  std::exception_ptr failure;
  std::vector<std::function<void()>> tasks;
  for (unsigned index = 0; index < std::max(threads, 1U); ++index) {
    tasks.emplace_back([&, index] {
      try {
        work(index);
      } catch (...) {
        const std::lock_guard lock(mutex);
        if (!failure) failure = std::current_exception();
      }
    });
  }

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackSize);
  std::vector<pthread_t> started;
  started.reserve(tasks.size());
  for (size_t index = 1; index < tasks.size(); ++index) {
    pthread_t thread;
    if (pthread_create(&thread, &attributes, call_task, &tasks[index]) == 0) started.push_back(thread);
  }
  pthread_attr_destroy(&attributes);

  tasks[0]();
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  if (failure) std::rethrow_exception(failure);
}

void parallel_for(size_t count, unsigned threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  run_on_threads(static_cast<unsigned>(std::min<size_t>(threads, count)), [&](unsigned) {
    for (size_t index = next++; index < count; index = next++) work(index);
  });
}

}  // namespace perfly
