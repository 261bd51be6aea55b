#include "symbols/large_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <new>

namespace perfly::symbols {
namespace {

constexpr size_t kSmallestMappedBuffer = 64 << 10;
// A size read from a damaged file must not be made resident before the data proves it wrong.
constexpr size_t kLargestPopulatedBuffer = 32 << 20;

}  // namespace

void populate(void* start, size_t size) {
  if (size < kSmallestMappedBuffer) return;
  const size_t into_page = reinterpret_cast<uintptr_t>(start) % static_cast<size_t>(getpagesize());
  madvise(static_cast<char*>(start) - into_page, size, MADV_POPULATE_WRITE);
}

LargeBuffer::LargeBuffer(size_t size, Use use) {
  if (size == 0) return;
  const int at_once = use == Use::Filled && size <= kLargestPopulatedBuffer ? MAP_POPULATE : 0;
  void* start = size < kSmallestMappedBuffer
                    ? std::calloc(size, 1)
                    : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | at_once, -1, 0);
  if (start == nullptr || start == MAP_FAILED) throw std::bad_alloc();
  bytes_ = {static_cast<uint8_t*>(start), size};
}

LargeBuffer::~LargeBuffer() {
  if (bytes_.size() < kSmallestMappedBuffer) {
    std::free(bytes_.data());
  } else {
    munmap(bytes_.data(), bytes_.size());
  }
}

}  // namespace perfly::symbols
