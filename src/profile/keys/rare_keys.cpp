#include "profile/keys/rare_keys.h"

#include <fmt/core.h>

#include "base/text.h"
#include "perfdata/kernel_records.h"
#include "perfdata/side_band.h"
#include "profile/keys/memory_keys.h"
#include "profile/keys/parallelism.h"
#include "profile/keys/symbol_pattern.h"

namespace perfly::profile {
namespace {

using Recorded = const perfdata::Header&;

Cell size_cell(uint64_t size) {
  return size != 0 ? Cell{std::to_string(size), static_cast<int64_t>(size)} : Cell{.text = "unknown", .unknown = true};
}

SortKey parent_key(Recorded /*header*/, const KeyOptions& options) {
  const auto pattern = std::make_shared<const SymbolPattern>(options.parent_pattern, "--parent");
  const auto word = [pattern](const KeyInput& in) {
    const symbols::Symbol* parent = pattern->find_in_stack(in.view);
    return in.intern(parent != nullptr ? parent->name() : "[other]");
  };
  return {"", "Parent symbol", SortKey::Source::SampleTail, word, interned_cell};
}

SortKey socket_key(Recorded header, const KeyOptions& /*options*/) {
  return {
      .heading = "Socket",
      .source = SortKey::Source::SampleHead,
      .word = [&header](const KeyInput& in) { return static_cast<uint64_t>(socket_of(header, in.view.head().cpu)); },
      .describe =
          [](uint64_t word) {
            const auto socket = static_cast<int32_t>(word);
            return Cell{socket < 0 ? "-001" : fmt::format("{:03}", socket), socket};
          },
      .right_aligned = true};
}

// A key about the function that holds an instruction. One function is inlined into many, so it takes the instruction
// to know which.
SortKey holder_key(std::string heading, Cell (*describe)(const symbols::Symbol* holder)) {
  return {.heading = std::move(heading),
          .source = SortKey::Source::Code,
          .describe_site = [describe](const Site& site) { return describe(site.holder()); },
          .detail = Detail::Line,
          .by_offset = true};
}

SortKey symbol_size_key(Recorded /*header*/, const KeyOptions& /*options*/) {
  SortKey key = holder_key(
      "Symbol size", [](const symbols::Symbol* holder) { return size_cell(holder != nullptr ? holder->size() : 0); });
  key.right_aligned = true;
  return key;
}

SortKey symbol_start_key(Recorded /*header*/, const KeyOptions& /*options*/) {
  return holder_key("Symbol Start", [](const symbols::Symbol* holder) {
    return Cell{holder != nullptr ? fmt::format("{:#x}", raw(holder->address())) : "-"};
  });
}

SortKey mapping_size_key(Recorded /*header*/, const KeyOptions& /*options*/) {
  const auto word = [](const KeyInput& in) -> uint64_t {
    const session::Mapping* mapping =
        session::Resolver::mapping(in.view.thread(), in.view.head().mode, in.view.head().ip);
    return mapping != nullptr ? raw(mapping->end) - raw(mapping->start) : 0;
  };
  return {.heading = "DSO size",
          .source = SortKey::Source::SampleHead,
          .word = word,
          .describe = size_cell,
          .right_aligned = true};
}

SortKey symbol_offset_key(Recorded /*header*/, const KeyOptions& /*options*/) {
  const auto describe = [](const Site& site) {
    const symbols::Symbol* holder = site.holder();
    Cell cell = symbol_cell({site.object, holder, site.offset, site.address}, Cell::kLevelOfRow);
    if (holder != nullptr) cell.text += fmt::format("+{:#x}", raw(site.offset) - raw(holder->start()));
    return cell;
  };
  return {.heading = "Symbol Offset",
          .source = SortKey::Source::Code,
          .describe_site = describe,
          .detail = Detail::Line,
          .by_offset = true};
}

SortKey code_symbol_key(Recorded header, const KeyOptions& options) {
  SortKey key = symbol_offset_key(header, options);
  key.heading = "Code Symbol";
  return key;
}

// Finds the cgroup namespace of each sample's thread, which a new thread inherits until a record says otherwise.
class CgroupNamespaceStage final : public session::Stage {
 public:
  // The device in the upper half, and the inode, which the kernel keeps to 32 bits, in the lower.
  struct Words : std::vector<uint64_t> {};

  void advance(session::Batch& batch) override {
    auto& words = batch.attach<Words>();
    words.clear();
    for (const session::Item& item : batch.items) {
      if (item.record.type == perfdata::RecordType::Namespaces) take(item.record);
      if (item.record.type == perfdata::RecordType::Fork) {
        const perfdata::TaskRecord fork = perfdata::parse_task(item.record);
        const uint64_t inherited = by_thread_[fork.parent_tid];
        if (inherited != 0) by_thread_[fork.tid] = inherited;
      }
      words.push_back(item.is_sample() ? by_thread_[item.thread->tid] : 0);
    }
  }

 private:
  void take(const perfdata::Record& record) {
    const perfdata::NamespacesRecord thread = perfdata::parse_namespaces(record);
    if (thread.links.size() <= perfdata::NamespacesRecord::kCgroupIndex) return;
    const auto [device, inode] = thread.links[perfdata::NamespacesRecord::kCgroupIndex];
    by_thread_[thread.tid] = device << 32 | static_cast<uint32_t>(inode);
  }

  absl::flat_hash_map<Tid, uint64_t> by_thread_;
};

SortKey cgroup_namespace_key(Recorded /*header*/, const KeyOptions& /*options*/) {
  return {
      .heading = "cgroup id (dev/inode)",
      .source = SortKey::Source::SampleHead,
      .word = [](const KeyInput& in) { return in.from_stage<CgroupNamespaceStage::Words>(); },
      .describe = [](uint64_t word) { return Cell{fmt::format("{}/{:#x}", word >> 32, static_cast<uint32_t>(word))}; },
      .make_stage = [] { return std::make_unique<CgroupNamespaceStage>(); }};
}

constexpr std::pair<std::string_view, SortKey (*)(Recorded, const KeyOptions&)> kRareKeys[] = {
    {"parent", parent_key},
    {"socket", socket_key},
    {"symbol_size", symbol_size_key},
    {"symbol_start", symbol_start_key},
    {"dso_size", mapping_size_key},
    {"symoff", symbol_offset_key},
    {"symbol_iaddr", code_symbol_key},
    {"cgroup_id", cgroup_namespace_key},
    {"parallelism", [](Recorded header, const KeyOptions&) { return parallelism_key(header); }},
};

}  // namespace

int32_t socket_of(const perfdata::Header& header, int32_t cpu) {
  const auto& cpus = header.machine.topology.cpus;
  return static_cast<size_t>(cpu) < cpus.size() ? cpus[cpu].socket : -1;
}

std::optional<SortKey> find_rare_key(std::string_view name, const samples::Query& query, const KeyOptions& options) {
  for (const auto& [its_name, make] : kRareKeys) {
    if (its_name != name) continue;
    SortKey key = make(query.header(), options);
    key.name = name;
    return key;
  }
  for (SortKey& key : memory_sort_keys(query.header())) {
    if (key.name == name) return std::move(key);
  }
  return std::nullopt;
}

std::vector<std::string> rare_key_names() {
  std::vector<std::string> names;
  for (const auto& [name, make] : kRareKeys) names.emplace_back(name);
  for (SortKey& key : memory_sort_keys({})) names.push_back(std::move(key.name));
  return names;
}

}  // namespace perfly::profile
