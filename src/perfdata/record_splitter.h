// Cuts a source's bytes into records. After damage it looks for the place where records begin again.
#pragma once

#include <string>

#include "base/diagnostics.h"
#include "base/prefetch.h"
#include "perfdata/block.h"
#include "perfdata/record.h"

namespace perfly::perfdata {

// For what is not bound by a header's 16 bits: a stream's tracing data, and simpleperf's long and split records.
inline constexpr size_t kLongestRecord = 64 << 20;
std::string over_long_record_cause();

// The next record's place depends on this one's size, which hides the pattern from the processor.
inline void prefetch_records_after(const uint8_t* record) {
  prefetch_line(record + 2048);
  prefetch_line(record + 2112);
}

class RecordSplitter {
 public:
  // `first` is what was already taken from the source and not yet consumed.
  RecordSplitter(std::unique_ptr<BlockSource> source, Chunk first, ByteOrder order, Diagnostics& diagnostics);

  // The usual case: a whole record of the kernel's is at hand.
  bool next_at_hand(Record& record) {
    if (available() < kRecordHeaderSize) return false;
    prefetch_records_after(at_);
    record = Record::at(at_, order_);
    const bool known = record.type >= RecordType::Mmap && record.type <= RecordType::CallchainDeferred;
    if (!known || record.size < kRecordHeaderSize || record.size > available()) return false;
    if (record.is_long()) [[unlikely]] {
      // Stack copies are all about as long, and each begins on another page.
      for (const int slack : {-64, 0, 64}) prefetch_line(at_ + size_t{6} * record.size + slack);
    }
    at_ += record.size;
    return true;
  }
  // False when the source has no more for now; an incomplete record stays unread.
  bool next(Record& record);

  // For payloads outside their record's size. Each returns false if the source ends first.
  bool skip(uint64_t size) { return consume(size, nullptr); }
  bool read(uint64_t size, std::string& out) { return consume(size, &out); }

  size_t available() const { return end_ - at_; }
  Bytes at_hand() const { return {at_, end_}; }
  void pass(size_t size) { at_ += size; }
  void discard() { at_ = end_; }
  const std::shared_ptr<Block>& block() const { return block_; }
  uint64_t offset() const { return block_ ? block_->offset_of(at_) : 0; }

 private:
  bool fill(size_t size);
  bool consume(uint64_t size, std::string* out);
  Record header_at(size_t distance) const;
  bool records_begin_at(size_t distance);
  void step_over_damage(const std::string& warning);

  std::unique_ptr<BlockSource> source_;
  std::shared_ptr<Block> block_;
  const uint8_t* at_ = nullptr;
  const uint8_t* end_ = nullptr;
  ByteOrder order_;
  Diagnostics& diagnostics_;
};

}  // namespace perfly::perfdata
