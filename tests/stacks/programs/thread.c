// glibc's clone has no call frame information around its system call.
#include <pthread.h>

static void* nothing(void* argument) { return argument; }

int main(void) {
  pthread_t thread;
  __asm__ volatile("int3");
  pthread_create(&thread, 0, nothing, 0);
  __asm__ volatile("int3");
  return 0;
}
