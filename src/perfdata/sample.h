// The fields of a sample record. Those of varying size stay views of the record, in the writer's byte order.
#pragma once

#include <cstdint>
#include <optional>

#include "perfdata/event.h"
#include "perfdata/record.h"

namespace perfly::perfdata {

class U64Array {
 public:
  U64Array() = default;
  U64Array(const uint8_t* data, size_t size, ByteOrder order) : data_(data), size_(size), order_(raw(order)) {}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  uint64_t operator[](size_t index) const { return load<uint64_t>(data_ + 8 * index, order()); }
  Bytes bytes() const { return {data_, 8 * size_t{size_}}; }
  ByteOrder order() const { return static_cast<ByteOrder>(order_); }

 private:
  const uint8_t* data_ = nullptr;
  uint32_t size_ = 0;
  uint32_t order_ = raw(kHostOrder);  // with padding, GCC copies in overlapping pieces, which stalls the processor
};

// Call chain entries from kFirst up say whose addresses follow.
namespace chain_marker {
inline constexpr uint64_t kHypervisor = -32, kKernel = -128, kUser = -512, kUserDeferred = -640, kGuest = -2048,
                          kGuestKernel = -2176, kGuestUser = -2560, kFirst = -4095;
}

struct Branch {
  Address from;
  Address to;
  bool mispredicted, predicted, in_transaction, aborted;
  uint16_t cycles;
  uint8_t type, speculation, new_type, privilege;
};

// The most recent branch comes first.
struct BranchStack {
  U64Array words;  // three for each branch

  size_t size() const { return words.size() / 3; }
  bool empty() const { return words.empty(); }
  Branch operator[](size_t index) const;
};

struct Registers {
  enum class Abi : uint8_t { None, Bits32, Bits64 };
  Abi abi = Abi::None;
  uint64_t mask = 0;  // which of perf's register numbers `values` holds, in rising order
  U64Array values;

  std::optional<uint64_t> get(unsigned number) const {
    if (values.empty() || number >= 64 || (mask >> number & 1) == 0) return std::nullopt;
    return values[std::popcount(mask & ((uint64_t{1} << number) - 1))];
  }
};

// The counts of one event, or of each in its group.
struct ReadValues {
  struct Count {
    uint64_t value, id, lost;
  };
  uint64_t format = 0;  // read_bit values
  U64Array words;

  size_t size() const;
  Count operator[](size_t index) const;
};

// What a sample lacks keeps these values; the event's sample_type says what it has.
struct Sample {
  Address ip{};
  Pid pid = Pid::None;
  Tid tid = Tid::None;
  uint64_t time = 0;
  Address addr{};
  uint64_t id = 0;
  uint64_t stream_id = 0;
  uint64_t period = 0;
  int32_t cpu = -1;
  uint16_t misc = 0;
  CpuMode mode = CpuMode::Unknown;

  ReadValues read;
  U64Array callchain;
  Bytes raw;
  BranchStack branches;
  Registers user_registers;
  Bytes user_stack;              // the part of the copy that holds data
  uint64_t user_stack_room = 0;  // the size of the copy
  uint64_t weight = 0;
  uint16_t instruction_latency = 0;
  uint16_t third_weight = 0;  // retire latency on x86, pipeline stage cycles on POWER
  uint64_t data_source = 0;
  uint64_t transaction = 0;
  Registers interrupt_registers;
  uint64_t physical_address = 0;
  uint64_t cgroup = 0;
  uint64_t data_page_size = 0;
  uint64_t code_page_size = 0;
  Bytes aux;

  // Set by the sequencer: the user part of a chain that ends in chain_marker::kUserDeferred and a cookie.
  U64Array deferred_callchain;
};

template <ByteOrder kOrder>
void decode_sample_head_in(const Record& record, const Event& event, Sample& sample) {
  const SampleLayout& at = event.layout;
  const auto word = [&](uint8_t offset, uint64_t absent = 0) {
    return offset != 0 ? load<uint64_t>(record.data + offset, kOrder) : absent;
  };
  const auto half = [&](uint8_t offset, size_t second) {
    return offset != 0 ? load<int32_t>(record.data + offset + 4 * second, kOrder) : -1;
  };
  sample.ip = Address{word(at.ip)};
  sample.pid = Pid{half(at.pid, 0)};
  sample.tid = Tid{half(at.pid, 1)};
  sample.time = word(at.time);
  sample.addr = Address{word(at.addr)};
  sample.id = word(at.id);
  sample.stream_id = word(at.stream_id);
  sample.period = word(at.period, event.attr.sample_period);
  sample.cpu = half(at.cpu, 0);
  sample.misc = record.misc;
  sample.mode = record.cpu_mode();
}

// Sets the members from `ip` to `mode`. The record must be at least event.layout.tail long.
inline void decode_sample_head(const Record& record, const Event& event, Sample& sample) {
  if (record.order == ByteOrder::Little) [[likely]]
    return decode_sample_head_in<ByteOrder::Little>(record, event, sample);
  decode_sample_head_in<ByteOrder::Big>(record, event, sample);
}

// Sets all members from `read` on, so a Sample can be used again. False if a field runs past the end of the record.
[[nodiscard]] bool decode_sample_tail(const Record& record, const Event& event, Sample& sample);

}  // namespace perfly::perfdata
