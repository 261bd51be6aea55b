// The records of --off-cpu that the recorder writes in the kernel's place.
#pragma once

#include <span>
#include <string>

#include "perfdata/wait_facts.h"
#include "perfdata/writer/description.h"

namespace perfly::record {

// Which thread, when and where.
struct WaitStamp {
  Pid pid;
  Tid tid;
  uint64_t time;
  uint32_t cpu;
};

// A sample of the event `off-cpu`, whose chain has only the kernel's frames and is still to be unwound.
std::string encode_blocked_sample(const perfdata::DescribedEvent& event, const WaitStamp& stamp, uint64_t ip,
                                  std::span<const uint64_t> kernel_chain, const perfdata::WaitFacts& facts);
std::string encode_short_wait(const perfdata::DescribedEvent& event, const WaitStamp& stamp,
                              const perfdata::WaitFacts& facts);
std::string encode_switch_in(const perfdata::DescribedEvent& event, const WaitStamp& stamp);
std::string encode_time_mark(const perfdata::DescribedEvent& event, uint64_t time);

}  // namespace perfly::record
