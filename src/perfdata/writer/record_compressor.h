// Wraps records in COMPRESSED records, whose payloads form one zstd frame.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

struct ZSTD_CCtx_s;

namespace perfly::perfdata {

class RecordCompressor {
 public:
  // No record inflates to more than this, which readers take as the size of their buffer.
  static constexpr uint32_t kReach = 512 << 10;

  explicit RecordCompressor(int level);
  RecordCompressor(const RecordCompressor&) = delete;
  RecordCompressor& operator=(const RecordCompressor&) = delete;
  ~RecordCompressor();

  // The result holds all of the input, and is valid until the next call.
  std::string_view compress(std::span<const std::string_view> pieces);

 private:
  void compress_chunk(std::string_view chunk);

  ZSTD_CCtx_s* context_;
  std::string payload_;
  std::string records_;
};

}  // namespace perfly::perfdata
