#include "session/object_finder.h"

#include <algorithm>

namespace perfly::session {
namespace {

bool is_anonymous_memory(std::string_view path) {
  constexpr std::string_view kPrefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "[heap]", "[stack", "/SYSV"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return path.starts_with(prefix); });
}

Mapping mapping_of(const perfdata::MmapRecord& mmap, const symbols::Object& object) {
  const uint64_t length = std::min(mmap.length, UINT64_MAX - raw(mmap.start));
  return {mmap.start, Address{raw(mmap.start) + length}, mmap.page_offset, &object, mmap.executable};
}

symbols::EmbeddedTable symbol_table_of(const perfdata::EmbeddedTable& recorded) {
  symbols::EmbeddedTable table{recorded.path};
  if (recorded.kind == perfdata::EmbeddedTable::Kind::Elf || recorded.kind == perfdata::EmbeddedTable::Kind::Module) {
    table.min_address = recorded.base_address;
    table.min_address_offset = recorded.base_file_offset.value_or(0);
  }
  table.symbols.reserve(recorded.symbols.size());
  for (const auto& symbol : recorded.symbols) table.symbols.push_back({symbol.address, symbol.size, symbol.name});
  return table;
}

}  // namespace

ObjectFinder::ObjectFinder(const perfdata::Header& header, symbols::ObjectStore& store) : store_(store) {
  for (const perfdata::BuildIdEntry& entry : header.build_ids) add_build_id(entry);
  for (const perfdata::EmbeddedTable& table : header.embedded_tables) store.add_embedded_table(symbol_table_of(table));
  has_embedded_kernel_ = !header.embedded_kallsyms.empty() ||
                         std::ranges::count(header.embedded_tables, perfdata::EmbeddedTable::Kind::Kernel,
                                            &perfdata::EmbeddedTable::kind) > 0;
  if (!header.embedded_kallsyms.empty()) store.add_embedded_kallsyms(header.embedded_kallsyms);
}

void ObjectFinder::add_build_id(const perfdata::BuildIdEntry& entry) {
  using perfdata::CpuMode;
  if (entry.mode == CpuMode::GuestKernel || entry.mode == CpuMode::GuestUser) return;
  build_ids_[entry.path] = entry.id;
  // The kernel's entry has the path of its vmlinux, if the recorder found one.
  const bool is_vmlinux = entry.mode == CpuMode::Kernel && entry.path.starts_with('/') &&
                          base_name(entry.path).find(".ko") == std::string_view::npos;
  if (is_kernel_image(entry.path) || (is_vmlinux && kernel_build_id_.empty())) kernel_build_id_ = entry.id;
}

BuildId ObjectFinder::build_id_of(const perfdata::MmapRecord& mmap) const {
  if (!mmap.build_id.empty()) return mmap.build_id;
  const auto found = build_ids_.find(absl::string_view(mmap.path.data(), mmap.path.size()));
  return found == build_ids_.end() ? BuildId() : found->second;
}

Mapping ObjectFinder::user_mapping(const perfdata::MmapRecord& mmap) const {
  if (is_anonymous_memory(mmap.path)) {
    return mapping_of(mmap, mmap.executable && raw(mmap.pid) > 0 ? store_.perf_map(mmap.pid) : store_.plain(mmap.path));
  }
  if (mmap.path == "[vdso]") {
    Mapping mapping = mapping_of(mmap, store_.vdso(build_id_of(mmap)));
    mapping.page_offset = 0;
    return mapping;
  }
  return mapping_of(mmap, store_.file(mmap.path, build_id_of(mmap)));
}

Mapping ObjectFinder::module_mapping(const perfdata::MmapRecord& mmap) const {
  return mapping_of(mmap, store_.module(mmap.path, build_id_of(mmap), mmap.start, mmap.length));
}

Mapping ObjectFinder::kernel_image(const perfdata::MmapRecord& mmap) const {
  const size_t bracket = mmap.path.find(']');
  const std::string reference(bracket == std::string_view::npos ? "" : mmap.path.substr(bracket + 1));
  const BuildId id = mmap.build_id.empty() ? kernel_build_id_ : mmap.build_id;
  Mapping mapping = mapping_of(mmap, store_.kernel({id, reference, Address{mmap.page_offset}, mmap.length}));
  if (mmap.start == Address{0} && mmap.length == 0) mapping.end = Address{UINT64_MAX};
  return mapping;
}

Mapping ObjectFinder::unmapped_kernel_image() const {
  const bool has_symbols =
      has_embedded_kernel_ || !store_.options().kallsyms.empty() || !store_.options().vmlinux.empty();
  return {Address{0}, Address{has_symbols ? UINT64_MAX : 0}, 0, &store_.kernel({kernel_build_id_}), true};
}

}  // namespace perfly::session
