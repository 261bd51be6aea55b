#include "perfdata/attr.h"

#include <algorithm>

namespace perfly::perfdata {
namespace {

// A big-endian compiler numbers bit fields from the top of each byte.
uint64_t flags_from_big_endian(const uint8_t* bytes) {
  uint64_t flags = 0;
  for (unsigned bit = 0; bit < 64; ++bit) flags |= uint64_t{bytes[bit / 8] >> (7 - bit % 8) & 1U} << bit;
  return flags;
}

template <class... Fields>
void swap_fields(Fields&... fields) {
  ((fields = byte_swap(fields)), ...);
}

}  // namespace

Attr parse_attr(Bytes bytes, ByteOrder order) {
  Attr attr;
  std::copy_n(bytes.data(), std::min(bytes.size(), sizeof attr), reinterpret_cast<uint8_t*>(&attr));
  if (order != kHostOrder) {
    swap_fields(attr.type, attr.size, attr.config, attr.sample_period, attr.sample_type, attr.read_format,
                attr.wakeup_events, attr.bp_type, attr.config1, attr.config2, attr.branch_sample_type,
                attr.sample_regs_user, attr.sample_stack_user, attr.clockid, attr.sample_regs_intr, attr.aux_watermark,
                attr.sample_max_stack, attr.aux_sample_size, attr.aux_action, attr.sig_data, attr.config3,
                attr.config4);
  }
  const auto* flags = reinterpret_cast<const uint8_t*>(&attr.flags);
  attr.flags = order == ByteOrder::Big ? flags_from_big_endian(flags) : load<uint64_t>(flags, order);
  return attr;
}

}  // namespace perfly::perfdata
