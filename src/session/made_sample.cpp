#include "session/made_sample.h"

namespace perfly::session {

void MadeSample::detach() {
  size_t size = 0;
  move_bytes([&size](Bytes bytes) { return size += bytes.size(), bytes; });
  std::vector<uint8_t> copy;
  copy.reserve(size);
  move_bytes([&copy](Bytes bytes) {
    if (bytes.empty()) return Bytes();  // as most are
    copy.insert(copy.end(), bytes.begin(), bytes.end());
    return Bytes(copy).last(bytes.size());
  });
  storage = std::move(copy);
}

}  // namespace perfly::session
