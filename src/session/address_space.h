// What is mapped where. Copying an address space is cheap, and a copy never sees later changes to the original.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "base/types.h"
#include "symbols/object.h"

namespace perfly::session {

struct Mapping {
  Address start{};
  Address end{};
  uint64_t page_offset = 0;
  const symbols::Object* object = nullptr;
  bool executable = false;
  bool shared = false;  // MAP_SHARED: other processes may reach the same memory
  uint32_t inode = 0;   // its low half, which tells apart shared memory that has one name

  bool contains(Address address) const { return address >= start && address < end; }
  FileOffset offset_of(Address address) const {
    return FileOffset{object->uses_runtime_addresses() ? raw(address) : raw(address) - raw(start) + page_offset};
  }
};

class AddressSpace {
 public:
  // What is known of the program that runs in the space. A child inherits it, and an exec forgets it.
  struct Program {
    const symbols::Object* binary = nullptr;
    const symbols::Object* perf_map = nullptr;
    Pid perf_map_owner = Pid::None;
    uint8_t forks_with_maps = 0;  // how many ancestors' maps that one falls back on
    Pid jit_dump_owner = Pid::None;
    bool has_named_code = false;
  };
  Program& program() { return program_; }
  const Program& program() const { return program_; }

  // Two spaces of one session with the same version have the same content.
  uint64_t version() const { return version_; }
  // The same for what is executable alone, which changes far less often.
  uint64_t code_version() const { return code_version_; }
  // What these two return holds until the space changes.
  const Mapping* find(Address address) const;
  const Mapping* last_starting_by(Address address) const;
  void for_each(const std::function<void(const Mapping&)>& visit) const;
  // The jitdump file that the process has announced, or null.
  const symbols::Object* jit_dump() const { return jit_dump_; }

  // Replaces what the mapping overlaps, and keeps the remainders.
  void map(const Mapping& mapping, uint64_t new_version);
  // The same, but the mappings that `stays` holds for are not replaced.
  void map_around(const Mapping& mapping, uint64_t new_version, const std::function<bool(const Mapping&)>& stays);
  void unmap(Address start, Address end, uint64_t new_version);
  void set_jit_dump(const symbols::Object* dump, uint64_t new_version);

  struct Layer;

 private:
  // `replaced` are the mappings that it overlaps.
  void replace(std::span<const Mapping* const> replaced, const Mapping& mapping, uint64_t new_version);

  std::shared_ptr<const Layer> top_;
  const symbols::Object* jit_dump_ = nullptr;
  Program program_;
  uint64_t version_ = 0;
  uint64_t code_version_ = 0;
};

// Modules and BPF programs come first, since old recordings give the kernel's image a range that covers them.
struct KernelSpace {
  AddressSpace extensions;
  Mapping image;
  uint64_t version = 0;

  const Mapping* find(Address address) const {
    if (const Mapping* mapping = extensions.find(address)) return mapping;
    if (image.contains(address)) return &image;
    // The recorded range leaves out the kernel's boot code and its variables, which follow it.
    const bool follows = image.end != Address{0} && address >= image.end;
    return follows && image.object->find(image.offset_of(address)) != nullptr ? &image : nullptr;
  }
};

}  // namespace perfly::session
