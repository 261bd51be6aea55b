// Spends its time at the end of one known call path, half of which is inlined, in a second thread.
#include <thread>

namespace path {

volatile unsigned long sink;

template <class Number>
[[gnu::always_inline]] inline void inlined_inner(Number i) {
  sink = sink + i * i;
}

[[gnu::noinline]] void spin() {
  for (unsigned long i = 0; i < 50000000; i++) inlined_inner(i);
}

struct Worker {
  [[gnu::always_inline]] static void inlined_outer() { spin(); }

  [[gnu::noinline]] static void work() {
    inlined_outer();
    sink = 0;
  }
};

}  // namespace path

int main() { std::thread(path::Worker::work).join(); }
