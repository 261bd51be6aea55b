// Decides which object a mapping record means, with the build ids and symbol tables that the recording holds.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "perfdata/header.h"
#include "perfdata/side_band.h"
#include "session/address_space.h"
#include "symbols/object_store.h"

namespace perfly::session {

class ObjectFinder {
 public:
  ObjectFinder(const perfdata::Header& header, symbols::ObjectStore& store);

  symbols::ObjectStore& store() const { return store_; }
  void add_build_id(const perfdata::BuildIdEntry& entry);

  Mapping user_mapping(const perfdata::MmapRecord& mmap) const;
  Mapping module_mapping(const perfdata::MmapRecord& mmap) const;
  Mapping kernel_image(const perfdata::MmapRecord& mmap) const;
  // For a recording without a map of the kernel: it covers every address if the kernel's symbols were given, else none.
  Mapping unmapped_kernel_image() const;

  static bool is_kernel_image(std::string_view path) { return path.starts_with("[kernel.kallsyms"); }
  static bool is_module(std::string_view path) { return path.starts_with('/') || path.starts_with('['); }

 private:
  BuildId build_id_of(const perfdata::MmapRecord& mmap) const;

  symbols::ObjectStore& store_;
  absl::flat_hash_map<std::string, BuildId> build_ids_;
  BuildId kernel_build_id_;
  bool has_embedded_kernel_ = false;
};

}  // namespace perfly::session
