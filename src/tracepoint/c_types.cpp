#include "tracepoint/c_types.h"

#include "base/text.h"

namespace perfly::tracepoint {
namespace {

constexpr uint8_t kSizeOfLong = 0;

struct KernelTypedef {
  std::string_view name;
  uint8_t size;
  bool is_signed;
};

constexpr KernelTypedef kKernelTypedefs[] = {
    {"u8", 1, false},
    {"u16", 2, false},
    {"u32", 4, false},
    {"u64", 8, false},
    {"s8", 1, true},
    {"s16", 2, true},
    {"s32", 4, true},
    {"s64", 8, true},
    {"uint8_t", 1, false},
    {"uint16_t", 2, false},
    {"uint32_t", 4, false},
    {"uint64_t", 8, false},
    {"int8_t", 1, true},
    {"int16_t", 2, true},
    {"int32_t", 4, true},
    {"int64_t", 8, true},
    {"le16", 2, false},
    {"le32", 4, false},
    {"le64", 8, false},
    {"be16", 2, false},
    {"be32", 4, false},
    {"be64", 8, false},
    {"bool", 1, false},
    {"_Bool", 1, false},
    {"uint", 4, false},
    {"ulong", kSizeOfLong, false},
    {"size_t", kSizeOfLong, false},
    {"ssize_t", kSizeOfLong, true},
    {"uintptr_t", kSizeOfLong, false},
    {"off_t", kSizeOfLong, true},
    {"loff_t", 8, true},
    {"ktime_t", 8, true},
    {"time64_t", 8, true},
    {"pid_t", 4, true},
    {"uid_t", 4, false},
    {"gid_t", 4, false},
    {"dev_t", 4, false},
    {"umode_t", 2, false},
    {"gfp_t", 4, false},
    {"fmode_t", 4, false},
    {"blk_opf_t", 4, false},
    {"isolate_mode_t", 4, false},
    {"slab_flags_t", 4, false},
    {"kernel_rwf_t", 4, true},
    {"rwf_t", 4, true},
    {"poll_t", 4, false},
    {"vm_fault_t", 4, false},
    {"vm_flags_t", kSizeOfLong, false},
    {"pgoff_t", kSizeOfLong, false},
    {"sector_t", 8, false},
    {"phys_addr_t", 8, false},
    {"dma_addr_t", 8, false},
    {"nid_t", 4, false},
    {"block_t", 4, false},
};

std::optional<IntegerType> kernel_typedef(std::string_view name, uint8_t long_size) {
  if (name.starts_with("__")) name.remove_prefix(2);
  for (const KernelTypedef& type : kKernelTypedefs) {
    if (type.name == name) return IntegerType{type.size == kSizeOfLong ? long_size : type.size, type.is_signed};
  }
  return std::nullopt;
}

}  // namespace

std::optional<IntegerType> integer_type_named(std::string_view name, uint8_t long_size) {
  if (name.find('*') != std::string_view::npos) return IntegerType{long_size, false};
  std::optional<IntegerType> type;
  bool saw_long = false;
  for (const std::string_view word : split(name, ' ')) {
    if (word == "const" || word == "volatile") continue;
    if (word == "enum") return IntegerType{4, false};
    if (!type) type.emplace();
    if (word == "unsigned") {
      type->is_signed = false;
    } else if (word == "char") {
      type->size = 1;
    } else if (word == "short") {
      type->size = 2;
    } else if (word == "long") {
      type->size = saw_long ? 8 : long_size;
      saw_long = true;
    } else if (word != "int" && word != "signed") {
      return kernel_typedef(word, long_size);
    }
  }
  return type;
}

}  // namespace perfly::tracepoint
