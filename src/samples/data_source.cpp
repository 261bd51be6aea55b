#include "samples/data_source.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <bit>
#include <initializer_list>

#include "base/error.h"

namespace perfly::samples {
namespace {

namespace source = perfdata::data_source;

// Each part begins with a bit for "not available". Those for levels and TLBs go on with "hit" and "miss".
constexpr unsigned kFirstPlaceBit = 3;

// The names of the set bits, the lowest first; "N/A" if there are none.
std::string named_bits(unsigned bits, std::initializer_list<std::string_view> names) {
  std::string text;
  for (const std::string_view name : names) {
    if ((bits & 1) != 0) text.append(text.empty() ? "" : " or ").append(name);
    bits >>= 1;
  }
  return text.empty() ? "N/A" : text;
}

std::string_view first_named_bit(unsigned bits, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if ((bits & 1) != 0) return name;
    bits >>= 1;
  }
  return "No";
}

}  // namespace

// Newer kernels give the level as a number, with how far away it is; older ones as a bit.
std::string memory_level_text(uint64_t bits) {
  constexpr std::string_view kLevels[] = {
      "",    "L1",        "L2",      "L3",  "L4",   "L2 MHB", "Memory-side Cache", "Unknown level 7", "Uncached", "CXL",
      "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM", ""};
  constexpr std::string_view kHops[] = {
      "", "core, same node ", "node, same socket ", "socket, same board ", "board ", "", "", ""};
  const unsigned levels = source::kLevelBits.in(bits);
  const std::string_view outcome = (levels & PERF_MEM_LVL_HIT) != 0    ? "hit"
                                   : (levels & PERF_MEM_LVL_MISS) != 0 ? "miss"
                                                                       : "";
  if (const std::string_view level = kLevels[source::kLevelNumber.in(bits)]; !level.empty()) {
    return fmt::format("{}{}{} {}", source::kRemote.in(bits) != 0 ? "Remote " : "", kHops[source::kHops.in(bits)],
                       level, outcome);
  }
  if (levels >> kFirstPlaceBit == 0) return "N/A";
  return fmt::format("{} {}",
                     named_bits(levels >> kFirstPlaceBit,
                                {"L1", "LFB/MAB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)", "Remote RAM (2 hops)",
                                 "Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O", "Uncached"}),
                     outcome);
}

std::string memory_operation_text(uint64_t bits) {
  return std::string(first_named_bit(source::kOperation.in(bits), {"N/A", "LOAD", "STORE", "PFETCH", "EXEC"}));
}

std::string snoop_text(uint64_t bits) {
  const unsigned answers = source::kSnoop.in(bits) | source::kMoreSnoop.in(bits) << source::kSnoop.width;
  return named_bits(answers >> 1, {"None", "Hit", "Miss", "HitM", "Fwd", "Peer"});
}

std::string tlb_text(uint64_t bits) {
  const unsigned tlb = source::kTlb.in(bits);
  return named_bits(tlb >> kFirstPlaceBit, {"L1", "L2", "Walker", "Fault"}) +
         ((tlb & PERF_MEM_TLB_HIT) != 0 ? " hit" : "") + ((tlb & PERF_MEM_TLB_MISS) != 0 ? " miss" : "");
}

std::string lock_text(uint64_t bits) { return std::string(first_named_bit(source::kLock.in(bits), {"N/A", "Yes"})); }

std::string blocked_text(uint64_t bits) {
  constexpr const char* kCauses[] = {"N/A", "Data", "Addr", "Data Addr"};
  const unsigned blocked = source::kBlocked.in(bits);
  return kCauses[(blocked & PERF_MEM_BLK_NA) != 0 ? 0 : blocked >> 1];
}

std::string data_source_text(uint64_t bits) {
  return fmt::format("|OP {}|LVL {}|SNP {}|TLB {}|LCK {}|BLK  {}", memory_operation_text(bits), memory_level_text(bits),
                     snoop_text(bits), tlb_text(bits), lock_text(bits), blocked_text(bits));
}

void require_memory_samples(const perfdata::Header& header) {
  if (header.samples(perfdata::sample_bit::kDataSrc)) return;
  throw Error(
      ErrorKind::Usage,
      "the recording has no samples of memory accesses; make one with `perfly mem record` or `perfly c2c record`");
}

uint64_t cache_line_size(const perfdata::Header& header) {
  constexpr uint32_t kUsual = 64, kLargest = 4096;
  uint32_t size = header.machine.cache_line_size;
  if (size == 0 && !header.machine.caches.empty()) size = header.machine.caches[0].line_size;
  return std::has_single_bit(size) && size <= kLargest ? size : kUsual;
}

}  // namespace perfly::samples
