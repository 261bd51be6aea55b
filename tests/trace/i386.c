// A 32-bit program without a C library, whose calls have other numbers, registers and layouts than a 64-bit one's.
static long call(long number, long a, long b, long c, long d, long e) {
  long result;
  __asm__ volatile("int $0x80" : "=a"(result) : "a"(number), "b"(a), "c"(b), "d"(c), "S"(d), "D"(e) : "memory");
  return result;
}

void _start(void) {
  enum { kExit = 1, kOpen = 5, kWritev = 146, kNanosleep = 162, kPread64 = 180, kFcntl64 = 221 };
  char buffer[4];
  const long moment[] = {0, 2000};
  const long parts[] = {(long)"ab", 2, (long)"c", 1};
  const long zero = call(kOpen, (long)"/dev/zero", 2, 0, 0, 0);
  call(kPread64, zero, (long)buffer, 2, 5, 1);
  call(kWritev, zero, (long)parts, 2, 0, 0);
  call(kFcntl64, zero, 2, 1, 0, 0);
  call(kNanosleep, (long)moment, 0, 0, 0, 0);
  call(kExit, 3, 0, 0, 0, 0);
}
