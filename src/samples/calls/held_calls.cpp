#include "samples/calls/held_calls.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/cursor.h"
#include "base/error.h"
#include "base/temporary_file.h"

namespace perfly::samples {
namespace {

// Only this process reads the file, so it can have addresses. The declared values and the storage follow.
struct StoredCall {
  perfdata::Sample values;
  ClippedTime length;
  const perfdata::Event* layout;
  const session::Thread* thread;
  uintptr_t storage_address;
  size_t storage_size, declared_count;
};

template <class T>
void append_stored(std::string& out, std::span<const T> values) {
  static_assert(std::is_trivially_copyable_v<T>);
  out.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

template <class T>
void read_stored(Cursor& in, std::span<T> values) {
  std::ranges::copy(in.take(values.size_bytes()), reinterpret_cast<uint8_t*>(values.data()));
}

Interval read_stored_call(Cursor& in) {
  StoredCall stored{};
  read_stored(in, std::span(&stored, 1));
  session::MadeSample sample(*stored.layout, stored.thread->shared_from_this(), stored.values);
  sample.declared.resize(stored.declared_count);
  read_stored(in, std::span(sample.declared));
  sample.storage.resize(stored.storage_size);
  read_stored(in, std::span(sample.storage));

  const auto moved = [&](Bytes bytes) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(bytes.data()) - stored.storage_address;
    return offset < stored.storage_size ? Bytes(sample.storage).subspan(offset, bytes.size()) : bytes;
  };
  sample.move_bytes(moved);
  for (tracepoint::Value& value : sample.declared) value.array.bytes = moved(value.array.bytes);
  return {std::move(sample), stored.length};
}

}  // namespace

void HeldCalls::add(Interval&& call, HeldCallFile& file) {
  constexpr size_t kMostInMemory = 256;
  if (recent_.size() == kMostInMemory) write_recent(file);
  recent_.push_back(std::move(call));
}

void HeldCalls::write_recent(HeldCallFile& file) {
  std::string out;
  for (const auto& [sample, length] : recent_) {
    const StoredCall stored{sample.values,
                            length,
                            sample.layout,
                            sample.thread.get(),
                            reinterpret_cast<uintptr_t>(sample.storage.data()),
                            sample.storage.size(),
                            sample.declared.size()};
    append_stored(out, std::span(&stored, 1));
    append_stored(out, std::span(sample.declared));
    append_stored(out, std::span(sample.storage));
    threads_.insert(sample.thread);
  }
  if (!file.descriptor) file.descriptor = open_temporary_file();
  write_all(file.descriptor.get(), out, kTemporaryFileName);
  extents_.push_back({file.size, out.size()});
  file.size += out.size();
  written_ += recent_.size();
  recent_.clear();
}

void HeldCalls::release(const HeldCallFile& file, const std::function<void(Interval&&)>& take) && {
  std::vector<uint8_t> bytes;
  for (const auto& [offset, size] : extents_) {
    bytes.resize(size);
    const ssize_t count = pread(file.descriptor.get(), bytes.data(), size, offset);
    if (count != static_cast<ssize_t>(size)) throw Error::from_errno(kTemporaryFileName, count < 0 ? errno : EIO);
    fallocate(file.descriptor.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
    for (Cursor in(bytes, kHostOrder); !in.at_end();) take(read_stored_call(in));
  }
  for (Interval& call : recent_) take(std::move(call));
}

}  // namespace perfly::samples
