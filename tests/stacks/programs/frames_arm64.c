// Every kind of frame that an arm64 program has. It needs no C library, so any clang can build it.
#define SEPARATE __attribute__((noinline))

enum { kKill = 129, kSigaction = 134, kGetpid = 172, kExit = 93, kSigusr1 = 10 };

volatile long sink;

SEPARATE long call_kernel(long number, long first, long second, long third, long fourth) {
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = first;
  register long x1 __asm__("x1") = second;
  register long x2 __asm__("x2") = third;
  register long x3 __asm__("x3") = fourth;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
}

SEPARATE void leaf(volatile char* bytes) { sink += bytes[0]; }

SEPARATE void recursive(long depth) {
  volatile char bytes[24];
  if (depth > 0) recursive(depth - 1);
  leaf(bytes);
  sink++;
}

SEPARATE void variable_size(long size) {
  leaf(__builtin_alloca(size));
  sink++;
}

static void handler(int number) {
  recursive(sink & 1);
  sink += number;
}

SEPARATE void signalled(void) {
  static struct {
    void (*handler)(int);
    long flags, restorer, mask;
  } action = {handler};
  call_kernel(kSigaction, kSigusr1, (long)&action, 0, 8);
  call_kernel(kKill, call_kernel(kGetpid, 0, 0, 0, 0), kSigusr1, 0, 0);
  sink++;
}

SEPARATE void run(void) {
  recursive(sink + 3);
  variable_size(40 + (sink & 8));
  signalled();
  call_kernel(kExit, 0, 0, 0, 0);
  sink++;
}

__asm__(
    ".globl _start\n"
    ".type _start, %function\n"
    "_start:\n"
    ".cfi_startproc\n"
    ".cfi_undefined x30\n"
    "bl run\n"
    "brk 0\n"
    ".cfi_endproc\n"
    ".size _start, . - _start\n");
