// A memory sample's data source (union perf_mem_data_src) in perf's words.
#pragma once

#include <cstdint>
#include <string>

#include "perfdata/data_source.h"
#include "perfdata/header.h"

namespace perfly::samples {

// The bits that each of the texts below is made from.
namespace data_source_bits {
namespace part = perfdata::data_source;
inline constexpr uint64_t kLevel =
    part::kLevelBits.mask() | part::kLevelNumber.mask() | part::kRemote.mask() | part::kHops.mask();
inline constexpr uint64_t kSnoop = part::kSnoop.mask() | part::kMoreSnoop.mask();
inline constexpr uint64_t kTlb = part::kTlb.mask(), kLock = part::kLock.mask(), kBlocked = part::kBlocked.mask();
}  // namespace data_source_bits

// Its parts, each "N/A" where the hardware did not say.
std::string memory_operation_text(uint64_t bits);  // "LOAD"
std::string memory_level_text(uint64_t bits);      // "L1 hit"
std::string snoop_text(uint64_t bits);             // "HitM"
std::string tlb_text(uint64_t bits);               // "L1 or L2 hit"
std::string lock_text(uint64_t bits);              // "Yes"
std::string blocked_text(uint64_t bits);           // "Data"

// "|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A"
std::string data_source_text(uint64_t bits);

// Throws a Usage error unless some event's samples have a data source.
void require_memory_samples(const perfdata::Header& header);

// Of the recorded machine; 64 bytes if the recording does not say.
uint64_t cache_line_size(const perfdata::Header& header);

}  // namespace perfly::samples
