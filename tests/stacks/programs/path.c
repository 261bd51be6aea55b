// Spends its time at the end of one known call path, half of which is inlined.
#ifndef ROUNDS
#define ROUNDS 50000000
#endif

volatile unsigned long sink;

static inline __attribute__((always_inline)) void inlined_inner(unsigned long i) { sink += i * i; }

__attribute__((noinline)) void spin(void) {
  for (unsigned long i = 0; i < ROUNDS; i++) inlined_inner(i);
}

static inline __attribute__((always_inline)) void inlined_outer(void) { spin(); }

__attribute__((noinline)) void work(void) {
  inlined_outer();
  sink++;
}

int main(void) {
  work();
  return 0;
}
