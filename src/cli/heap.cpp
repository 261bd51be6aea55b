// Has the program's heap backed by huge pages. An analysis fills tables of many megabytes and reads them at random, so
// page faults and TLB misses are otherwise a fifth of its time. glibc offers this only through the environment.
#ifndef PERFLY_SANITIZED

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "base/parallel.h"

namespace {

constexpr uintptr_t kHugePage = 2 << 20;
constexpr int kMegabyte = 1 << 20;

// The huge pages that were asked for lately, so that few allocations make a system call.
std::array<std::atomic<uintptr_t>, 1024> advised_pages;

[[gnu::constructor]] void keep_memory_in_the_heap() {
  // Each arena grows in large steps, since the first page of a step is touched before it can be advised. Together the
  // steps count against the data limit.
  const int arenas = static_cast<int>(std::min(perfly::available_cpus(), 32U)) + 2;
  mallopt(M_ARENA_MAX, arenas);
  mallopt(M_TOP_PAD, std::max(96 / arenas, 4) * kMegabyte);
  mallopt(M_TRIM_THRESHOLD, 128 * kMegabyte);
  mallopt(M_MMAP_THRESHOLD, 16 * kMegabyte);
}

void advise_huge_pages(uintptr_t start, size_t size) {
  const uintptr_t last_page = (start + size) / kHugePage;
  std::atomic<uintptr_t>& advised = advised_pages[last_page % advised_pages.size()];
  if (size < kHugePage && advised.load(std::memory_order_relaxed) == last_page) return;
  advised.store(last_page, std::memory_order_relaxed);
  // A page that was touched stays small, so the advice must run ahead of the heap.
  const uintptr_t first = start / kHugePage * kHugePage;
  madvise(reinterpret_cast<void*>(first), (last_page + 2) * kHugePage - first, MADV_HUGEPAGE);
}

}  // namespace

void* operator new(size_t size) {
  void* memory = std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  advise_huge_pages(reinterpret_cast<uintptr_t>(memory), size);
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

#endif
