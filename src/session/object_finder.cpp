#include "session/object_finder.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <ctime>

#include "symbols/this_machine.h"

namespace perfly::session {
namespace {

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

void describe_recording(const perfdata::Recording& recording, symbols::SymbolOptions& options) {
  const perfdata::Header& header = recording.header();
  options.arch = header.arch;
  options.kernel_release = header.machine.os_release;
  options.hostname = header.machine.hostname;
  options.end_time = recording.is_stream() ? 0 : header.modified_time;
  const perfdata::Attr& attr = header.events[0].attr;
  options.clock_is_monotonic = attr.has(perfdata::AttrFlag::UseClockid) && attr.clockid == CLOCK_MONOTONIC;
}

Mapping mapping_of(const perfdata::MmapRecord& mmap, const symbols::Object& object) {
  const uint64_t length = std::min(mmap.length, UINT64_MAX - raw(mmap.start));
  return {mmap.start, Address{raw(mmap.start) + length}, mmap.page_offset, &object, mmap.executable};
}

ObjectFinder::ObjectFinder(perfdata::Recording& recording, symbols::ObjectStore& store)
    : header_(recording.header()),
      diagnostics_(recording.diagnostics()),
      store_(store),
      recorded_names_(recording, store),
      is_stream_(recording.is_stream()) {
  const perfdata::Header& header = header_;
  for (const perfdata::BuildIdEntry& entry : header.build_ids) {
    add_build_id(entry);
    if (entry.mode == perfdata::CpuMode::User) store.expect_file(entry.path, entry.id);
  }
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

BuildId ObjectFinder::listed_build_id(std::string_view path) const {
  const auto found = build_ids_.find(absl::string_view(path.data(), path.size()));
  return found == build_ids_.end() ? BuildId() : found->second;
}

BuildId ObjectFinder::build_id_of(const perfdata::MmapRecord& mmap) const {
  return mmap.build_id.empty() ? listed_build_id(mmap.path) : mmap.build_id;
}

// perf reads a path's build id when the recording ends. If the file there was put in place during the recording, and a
// mapping is of another inode, then that id is not the mapping's.
bool ObjectFinder::was_replaced_while_recording(const perfdata::MmapRecord& mmap) {
  if (mmap.inode == 0) return false;
  const dev_t device = makedev(mmap.major, mmap.minor);
  const auto [known, is_new] = replaced_.try_emplace({device, mmap.inode, mmap.inode_generation});
  if (!is_new || !symbols::is_recorded_here(store_.options())) return known->second;

  constexpr uint64_t kSecond = 1'000'000'000;
  const std::string path(mmap.path);
  const uint64_t length = (header_.last_sample_time - header_.first_sample_time) / kSecond + 2;
  struct stat status{};
  return known->second = stat(path.c_str(), &status) == 0 && status.st_dev == device &&
                         static_cast<uint64_t>(header_.modified_time - status.st_ctime) <= length &&
                         symbols::has_other_inode(path, {mmap.inode, mmap.inode_generation});
}

Mapping ObjectFinder::user_mapping(const perfdata::MmapRecord& mmap, uint64_t time) {
  if (mmap.path == "[vdso]") {
    const bool is_32_bit =
        raw(mmap.start) <= UINT32_MAX && (header_.arch == Arch::X86_64 || header_.arch == Arch::Arm64);
    const BuildId own_id = is_32_bit ? listed_build_id("[vdso32]") : BuildId();
    Mapping mapping = mapping_of(mmap, store_.vdso(own_id.empty() ? build_id_of(mmap) : own_id, is_32_bit));
    mapping.page_offset = 0;
    return mapping;
  }
  if (const RecordedBinary* binary = recorded_names_.find(mmap, time)) {
    return mapping_of(mmap, store_.file(mmap.path, binary->build_id, binary->evidence));
  }
  BuildId id = build_id_of(mmap);
  if (mmap.build_id.empty() && !id.empty() && mmap.executable && was_replaced_while_recording(mmap)) id = {};
  // The kernel gives an inode where it could not read the build id.
  const RecordedBinary* code = id.empty() ? nullptr : recorded_names_.find({.build_id = id, .path = mmap.path}, 0);
  if (code != nullptr) return mapping_of(mmap, store_.file(mmap.path, id, code->evidence));
  symbols::FileEvidence evidence{mmap.inode, mmap.inode_generation};
  evidence.may_be_a_piece = time == 0;
  if (mmap.executable) std::tie(evidence.code_offset, evidence.code_length) = std::pair(mmap.page_offset, mmap.length);
  return mapping_of(mmap, store_.file(mmap.path, id, evidence));
}

const symbols::Object& ObjectFinder::listed_file(const perfdata::BuildIdEntry& entry) const {
  const RecordedBinary* binary = recorded_names_.find({.build_id = entry.id, .path = entry.path}, 0);
  return store_.file(entry.path, entry.id, binary != nullptr ? binary->evidence : symbols::FileEvidence{});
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
