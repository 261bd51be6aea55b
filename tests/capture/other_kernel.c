// Preloaded, it makes this kernel look like another. OTHER_KERNEL chooses which:
//   counters  has every PMU and takes every attribute; underneath is an event that counts nothing
//   4.14      refuses the attributes and system calls that came later
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

long syscall(long number, ...) {
  long words[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; ++i) words[i] = va_arg(list, long);
  va_end(list);

  const int is_old = !strcmp(getenv("OTHER_KERNEL"), "4.14");
  if (is_old && number >= SYS_pidfd_send_signal) return errno = ENOSYS, -1;
  struct perf_event_attr harmless = {.type = PERF_TYPE_SOFTWARE, .size = sizeof harmless};
  if (number == SYS_perf_event_open) {
    const struct perf_event_attr* attr = (const struct perf_event_attr*)words[0];
    if (is_old && (attr->ksymbol || attr->bpf_event || attr->build_id || attr->read_format >= PERF_FORMAT_LOST ||
                   attr->sample_type >= PERF_SAMPLE_AUX)) {
      return errno = EINVAL, -1;
    }
    harmless.config = PERF_COUNT_SW_DUMMY;
    harmless.exclude_kernel = 1;
    harmless.read_format = attr->read_format;
    if (!is_old) words[0] = (long)&harmless;
  }
  long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
