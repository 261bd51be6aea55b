// 40 frames of 1 KiB each: more than perf's default copy of the stack.
volatile long sink;

__attribute__((noinline)) void bottom(void) {
#ifdef ROUNDS
  for (long i = 0; i < ROUNDS; i++) sink++;
#else
  __asm__ volatile("int3");
  sink++;
  __asm__ volatile("int3");
#endif
}

__attribute__((noinline)) void descend(int depth) {
  volatile char bytes[1024];
  bytes[depth] = 1;
  if (depth > 1) {
    descend(depth - 1);
  } else {
    bottom();
  }
  sink += bytes[depth];
}

int main(int count, char** words) {
  (void)words;
  descend(39 + count);
  return 0;
}
