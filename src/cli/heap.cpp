// Has the program's heap backed by huge pages. An analysis fills tables of many megabytes and reads them at random, so
// page faults and TLB misses are otherwise a fifth of its time. glibc offers this only through the environment.
#ifndef PERFLY_SANITIZED

#include <malloc.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

constexpr uintptr_t kHugePage = 2 << 20;
constexpr int kHeapStep = 4 * kHugePage;

// The huge pages that were asked for lately, so that few allocations make a system call.
std::array<std::atomic<uintptr_t>, 1024> advised_pages;

[[gnu::constructor]] void keep_memory_in_the_heap() {
  mallopt(M_TOP_PAD, kHeapStep);
  mallopt(M_TRIM_THRESHOLD, 8 * kHeapStep);
  mallopt(M_MMAP_THRESHOLD, 2 * kHugePage);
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
