// Samples added up by a key, in one table for all workers. The table is split into shards, and a worker queues its
// samples for each. It takes a shard's lock once for a whole queue, whose slots it can then fetch side by side.
#pragma once

#include "profile/sample_weight.h"
#include "profile/shared_numbering.h"

namespace perfly::profile {

// The samples that have one key.
template <class Key>
struct SamplesOf : SampleSum, Key {};

template <class Key>
class SharedSums {
 public:
  using Sums = StableArray<SamplesOf<Key>>;

  explicit SharedSums(unsigned workers) : shards_(shard_count_for(workers)) {}

  // By shard. It ends the table.
  std::vector<Sums> take() && {
    std::vector<Sums> all;
    all.reserve(shards_.size());
    for (Shard& shard : std::exchange(shards_, {})) all.push_back(std::move(shard.sums));
    return all;
  }

  // One for each worker.
  class Adder {
   public:
    struct Sample {
      Key key;
      uint64_t hash;
      SampleSum sum;
      uint32_t* place;  // if set, it gets the index of the sum times the number of shards, plus the shard
    };

    explicit Adder(SharedSums& table) : table_(table), lengths_(table.shards_.size()) {}

    // The caller fills it in. Equal keys must have equal `shard_hash`es.
    Sample& add(uint64_t shard_hash) {
      const size_t shard = shard_of(shard_hash, lengths_.size());
      if (!queues_) queues_ = std::make_unique_for_overwrite<Queue[]>(lengths_.size());
      if (lengths_[shard] == kQueueLength) flush(shard);
      return queues_[shard][lengths_[shard]++];
    }
    void flush() {
      for (size_t shard = 0; queues_ && shard < lengths_.size(); ++shard) flush(shard);
    }

   private:
    static constexpr uint32_t kQueueLength = 64;
    using Queue = std::array<Sample, kQueueLength>;

    [[gnu::noinline, gnu::flatten]] void flush(size_t number) {
      const std::span queue(queues_[number].data(), std::exchange(lengths_[number], 0));
      auto& [mutex, index, sums] = table_.shards_[number];
      const std::lock_guard lock(mutex);
      for (const Sample& sample : queue) index.prefetch(sample.hash);
      for (size_t at = 0; sums.size() != 0 && at < queue.size(); ++at) {
        const SamplesOf<Key>& likely = sums[index.guess(queue[at].hash)];
        prefetch_to_write(&likely);
        prefetch_to_write(reinterpret_cast<const char*>(&likely + 1) - 1);
      }
      for (const Sample& sample : queue) {
        Sums& known = sums;
        const uint32_t found = index.find_or_add(
            sample.hash, [&](uint32_t candidate) { return static_cast<const Key&>(known[candidate]) == sample.key; },
            [&] { return known.append({{}, sample.key}); });
        known[found] += sample.sum;
        if (sample.place != nullptr) *sample.place = found * lengths_.size() + number;
      }
    }

    SharedSums& table_;
    std::vector<uint32_t> lengths_;  // of the queues, by shard
    std::unique_ptr<Queue[]> queues_;
  };

 private:
  struct alignas(64) Shard {
    BriefMutex mutex;
    HashIndex index;
    Sums sums;
  };

  std::vector<Shard> shards_;
};

}  // namespace perfly::profile
