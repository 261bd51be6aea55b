// Counts samples by the instruction that they fell on, without looking at any symbol: the fast way into a profile
// that needs no stacks.
#pragma once

#include <array>

#include "profile/profile.h"
#include "session/resolver.h"

namespace perfly::profile {

class InstructionCounter {
 public:
  // Instructions this close are in one list of the sums.
  static constexpr unsigned kNeighbourBits = 11;

  InstructionCounter(session::Resolver& resolver, SharedSums<InstructionKey>& sums)
      : resolver_(resolver), sums_(sums) {}

  void add(const session::Item& item, perfdata::CpuMode mode, Address address, uint32_t context, uint64_t period,
           Sighting seen);
  void flush();

 private:
  struct RecentMapping {
    uint64_t version = 0;
    uint64_t start = 0;
    uint64_t size = 0;
    uint64_t to_offset = 0;
    const symbols::Object* object = nullptr;
  };

  // Few instructions have most samples, which are added up here first.
  struct alignas(64) RecentSum : InstructionSamples {};
  static constexpr unsigned kRecentSumBits = 12;
  // A sample, while its sum is being fetched.
  struct Waiting {
    RecentSum* sum = nullptr;
    InstructionKey key{};
    uint64_t period = 0;
    Sighting seen{};
  };

  void add_up(const Waiting& sample);
  void hand_over(RecentSum& sum);
  InstructionKey locate_slowly(const session::Item& item, perfdata::CpuMode mode, Address address,
                               RecentMapping& recent);

  session::Resolver& resolver_;
  std::array<RecentMapping, 512> recent_mappings_;
  std::vector<RecentSum> recent_sums_{size_t{1} << kRecentSumBits};
  std::array<Waiting, 8> waiting_;
  size_t next_waiting_ = 0;
  SharedSums<InstructionKey>::Adder sums_;
};

}  // namespace perfly::profile
