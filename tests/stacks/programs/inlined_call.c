// The instruction after the call belongs to main, and not to the inlined function that made the call.
volatile long sink;

__attribute__((noinline)) void callee(void) { sink++; }

static inline __attribute__((always_inline)) void ends_with_a_call(void) { callee(); }

int main(void) {
  __asm__ volatile("int3");
  ends_with_a_call();
  __asm__ volatile("int3");
  return 0;
}
