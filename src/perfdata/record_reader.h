// Yields a recording's records in file order: decompressed, and from each file of a directory in turn.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "perfdata/record_splitter.h"

namespace perfly::perfdata {

class StreamSource;
class ZstdStream;

// How many bytes follow a record outside its size. Throws a Format error if it is too short to say.
uint64_t size_of_payload(const Record& record);

class RecordReader {
 public:
  RecordReader(ByteOrder order, Diagnostics& diagnostics) : order_(order), diagnostics_(diagnostics) {}

  void add_file(std::unique_ptr<BlockSource> source, Chunk first = {});

  ByteOrder order() const { return order_; }
  size_t file_count() const { return files_.size(); }
  // Gives each file after the present one a reader of its own.
  std::vector<std::unique_ptr<RecordReader>> split_off_files();
  // Counts what such a reader has read as this one's progress.
  void add_progress_of(const RecordReader& other) { finished_bytes_ += other.position(); }

  // The record is valid for as long as the block() of that moment is held. False at the end.
  bool next(Record& record) { return (quick_ != nullptr && quick_->next_at_hand(record)) || next_slowly(record); }
  const std::shared_ptr<Block>& block() const { return *block_; }
  // For a caller that walks over kernel records itself: what follows the last in its block, which may end in the middle
  // of one. It must `pass` those that it has taken.
  Bytes at_hand() const { return quick_ != nullptr ? quick_->at_hand() : Bytes(); }
  void pass(size_t size) { quick_->pass(size); }
  // The tracing data that followed the last record outside its size.
  Bytes payload() const { return as_bytes(payload_); }
  // The trace that follows the last AUXTRACE record, in parts. If it is not taken, it is stepped over.
  void take_trace(const std::function<void(std::string_view)>& take);
  // Leaves out the note that traces are not decoded.
  void expect_traces() { expects_traces_ = true; }

  // Makes `next` yield these records again, before any others.
  struct Held {
    Record record;
    std::shared_ptr<Block> block;
  };
  void unread(std::deque<Held> records);
  const std::deque<Held>& unread_records() const { return unread_; }

  // Whether the next record can be had without waiting for a stream.
  bool has_bytes_at_hand() const { return !unread_.empty() || (quick_ != nullptr && quick_->available() > 0); }
  // How far reading has come, in bytes of all files.
  uint64_t position() const { return finished_bytes_ + (files_.empty() ? 0 : files_.front().offset()); }
  uint64_t compressed_record_count(RecordType type) const { return compressed_counts_[type != RecordType::Compressed]; }

 private:
  bool next_slowly(Record& record);
  bool next_decompressed(Record& record);
  bool take_payload(const Record& record, RecordSplitter& from);
  void skip_trace();
  void start_decompressing(const Record& record);
  bool join_fragments(Record& record);
  void finish_file();

  ByteOrder order_;
  Diagnostics& diagnostics_;
  std::deque<RecordSplitter> files_;
  uint64_t finished_bytes_ = 0;
  RecordSplitter* quick_ = nullptr;  // gave the last record, and may have the next at hand
  const std::shared_ptr<Block>* block_ = &own_block_;

  std::unique_ptr<RecordSplitter> decompressed_;
  StreamSource* decompressed_source_ = nullptr;
  ZstdStream* zstd_ = nullptr;
  bool decompressing_ = false;
  uint64_t compressed_counts_[2] = {};

  std::deque<Held> unread_;
  std::shared_ptr<Block> own_block_;  // of a record that was unread or joined
  std::string payload_;
  RecordSplitter* trace_source_ = nullptr;
  uint64_t trace_size_ = 0;  // what is left of it
  bool expects_traces_ = false;
  std::string fragments_;
  bool drops_fragments_ = false;  // up to the end of a record that has grown too long
};

}  // namespace perfly::perfdata
