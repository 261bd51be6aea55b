// Needs no headers, so that it compiles for any architecture.
#define INLINED static inline __attribute__((always_inline))
#define CALLED __attribute__((noinline))

int first_import(int);
int second_import(int);
volatile int in_data = 1;
volatile char in_bss[65536];

INLINED int innermost(int n) {
  in_bss[n & 0xffff] = 1;
  return in_data * n;
}

INLINED int between(int n) {
  int sum = 0;
  for (int i = 0; i < n; ++i) sum += i % 3 ? innermost(i) : first_import(i);
  return sum;
}

static CALLED int unexported(int n) {
  if (__builtin_expect(n > 1000, 0)) return second_import(between(n + 1));
  return between(n) + 1;
}

CALLED int dropped_by_linker(int n) { return between(n) * between(n + 7); }

CALLED int exported(int n) { return unexported(n) + second_import(n); }

#ifdef PROGRAM
CALLED int first_import(int n) { return n + in_data; }
CALLED int second_import(int n) { return n - in_data; }
int main(int count, char** arguments) { return exported(count) == arguments[0][0]; }
#endif
