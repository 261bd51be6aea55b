// Spends 400 ms of CPU time in `steady`, and as many as its argument says in `varying`, whatever the machine's speed.
#include <stdlib.h>
#include <time.h>

static double cpu_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

#define SPIN(name)                                         \
  __attribute__((noipa)) void name(double milliseconds) {  \
    const double end = cpu_milliseconds() + milliseconds;  \
    while (cpu_milliseconds() < end) {                     \
      for (volatile int turn = 0; turn < 900000; ++turn) { \
      }                                                    \
    }                                                      \
  }
SPIN(steady)
SPIN(varying)

int main(int count, char** arguments) {
  if (count != 2) return 2;
  steady(400);
  varying(atof(arguments[1]));
  return 0;
}
