#include "perfdata/record.h"

#include <span>

#include "base/types.h"

namespace perfly::perfdata {
namespace {

// clang-format off
constexpr std::string_view kKernelRecordNames[] = {
    "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ", "SAMPLE", "MMAP2", "AUX", "ITRACE_START",
    "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE",
    "AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED"};
constexpr std::string_view kRecorderRecordNames[] = {
    "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX", "AUXTRACE_INFO", "AUXTRACE",
    "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV",
    "FEATURE", "COMPRESSED", "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA", "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN"};
constexpr std::string_view kSimpleperfRecordNames[] = {
    "KERNEL_SYMBOL", "DSO", "SYMBOL", "SPLIT", "SPLIT_END", "EVENT_ID", "CALLCHAIN", "UNWINDING_RESULT",
    "SIMPLEPERF_TRACING", "DEBUG"};
// clang-format on

}  // namespace

std::string_view record_type_name(RecordType type) {
  const auto among = [type](RecordType first, std::span<const std::string_view> names) {
    const uint32_t index = raw(type) - raw(first);
    return index < names.size() ? names[index] : "";
  };
  if (is_kernel_record(type)) return among(RecordType::Mmap, kKernelRecordNames);
  if (type < RecordType::SimpleperfKernelSymbols) return among(RecordType::HeaderAttr, kRecorderRecordNames);
  return among(RecordType::SimpleperfKernelSymbols, kSimpleperfRecordNames);
}

}  // namespace perfly::perfdata
