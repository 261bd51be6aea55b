#include "symbols/object_store.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <deque>

#include "base/file.h"
#include "symbols/elf_image.h"
#include "symbols/guest_files.h"
#include "symbols/jit/jit_dump.h"
#include "symbols/jit/perf_map.h"
#include "symbols/kernel.h"
#include "symbols/lazy.h"
#include "symbols/runtime_code.h"

namespace perfly::symbols {
namespace {

constexpr std::string_view kKernelObjectName = "[kernel.kallsyms]";
// As the start of a map, it makes any table count as one of runtime addresses.
constexpr uint64_t kBelowEveryKernel = 1;

SymbolOptions checked_symbol_options(SymbolOptions options) {
  const auto check = [](const char* option, const std::string& path) {
    try {
      if (!path.empty()) open_regular_file(path);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("{} {}", option, error.what()));
    }
  };
  if (!options.symfs.empty()) {
    struct stat status{};
    if (stat(options.symfs.c_str(), &status) != 0) throw Error::from_errno("--symfs " + options.symfs, errno);
    if (!S_ISDIR(status.st_mode)) throw Error::from_errno("--symfs " + options.symfs, ENOTDIR);
  }
  while (options.symfs.size() > 1 && options.symfs.ends_with('/')) options.symfs.pop_back();
  if (!options.packed || !options.packed->contains(options.kallsyms)) check("--kallsyms", options.kallsyms);
  if (options.symfs.empty() || !is_regular_file(options.symfs + "/" + options.vmlinux))
    check("--vmlinux", options.vmlinux);
  check_guest_files(options.guest);
  return options;
}

std::string module_name_of(std::string_view path) {
  if (path.starts_with('[')) return std::string(path);
  const std::string_view file = base_name(path);
  const size_t extension = file.rfind(".ko");
  if (extension == std::string_view::npos) return std::string(file);
  std::string name = fmt::format("[{}]", file.substr(0, extension));
  std::ranges::replace(name, '-', '_');
  return name;
}

std::string perf_map_path(Pid pid) { return fmt::format("/tmp/perf-{}.map", raw(pid)); }

bool is_copy_of(const ElfFile& one, const ElfFile& other) {
  return one.bytes().size() == other.bytes().size() &&
         (one.path() == other.path() || fingerprint_of(one) == fingerprint_of(other));
}

SymbolOptions options_for_guest(const SymbolOptions& host, Pid guest) {
  const GuestFiles files = files_of_guest(host.guest, guest);
  return {.kallsyms = files.kallsyms,
          .vmlinux = files.vmlinux,
          .is_guests = true,
          .demangle = host.demangle,
          .debuginfod = host.debuginfod,
          .arch = host.arch};
}

ImagePtr image_of_unnamed_guest() {
  return std::make_shared<const Image>(LoadStatus{LoadState::Missing, "it is a guest's, and no file of that names it"});
}

ImagePtr as_guests(ImagePtr image) {
  return image->status().state == LoadState::Missing ? image_of_unnamed_guest() : std::move(image);
}

struct GuestKernel {
  GuestKernel(const SymbolOptions& host, Pid guest, Diagnostics& diagnostics)
      : options(options_for_guest(host, guest)), finder(options, diagnostics), loader(finder) {}

  SymbolOptions options;
  FileFinder finder;
  KernelLoader loader;
};

}  // namespace

struct ObjectStore::State {
  State(SymbolOptions given, Diagnostics& diagnostics)
      : options(checked_symbol_options(std::move(given))), finder(options, diagnostics), kernel(finder) {}

  // `detail` tells apart objects that agree in kind, path and build id.
  // `load` may take the object, so that it need not keep copies of what that has.
  template <class Load>
  const Object& intern(Object::Identity identity, const std::string& detail, Load load) {
    const std::string key =
        fmt::format("{} {} {} {}", raw(identity.kind), identity.build_id.hex(), detail, identity.path);
    const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
    const std::lock_guard lock(mutex);
    const Object*& object = by_key[{hash.high64, hash.low64}];
    if (object != nullptr) return *object;
    identity.index = objects.size();
    auto load_and_tell = [this, index = identity.index, load = std::move(load)] {
      const Object& own = object_at(index);
      ImagePtr image;
      if constexpr (std::is_invocable_v<Load>) {
        image = load();
      } else {
        image = load(own);
      }
      const LoadStatus& status = image->status();
      const auto warn = [&](const char* lack) {
        finder.diagnostics().warn(printable(own.name()) + lack + status.reason);
      };
      if (status.state == LoadState::Mismatch) warn(" has no symbols: ");
      if (status.state == LoadState::Corrupt) warn(" lacks symbols: ");
      return image;
    };
    object = &objects.emplace_back(std::move(identity), std::move(load_and_tell));
    return *object;
  }

  const Object& object_at(uint32_t index) {
    const std::lock_guard lock(mutex);
    return objects[index];
  }

  // Each path finds its own file, since one build id may stand for several programs.
  ImagePtr load_file_once(const std::string& path, const BuildId& build_id, const FileEvidence& evidence) {
    FileFinder::Found found = finder.binary(path, build_id, evidence);
    if (build_id.empty() || !found.file) return load_user_file(finder, path, build_id, evidence, std::move(found));
    SharedLoad* shared = nullptr;
    {
      const std::lock_guard lock(mutex);
      shared = &by_build_id[build_id.hex()];
    }
    const std::lock_guard lock(shared->mutex);
    for (const ImagePtr& image : shared->images) {
      if (is_copy_of(*image->elf(), *found.file)) return image;
    }
    ImagePtr image = load_user_file(finder, path, build_id, evidence, std::move(found));
    if (image->status().state != LoadState::Corrupt) shared->images.push_back(image);
    return image;
  }

  ImagePtr load_jit_file(JitFileKind kind, const std::string& path, const JitOwner& owner) const {
    try {
      JitContent content = find_jit_content(finder, jit_files, kind, path, owner);
      return kind == JitFileKind::PerfMap ? read_perf_map(content, path, finder.diagnostics())
                                          : read_jit_dump(std::move(content), path, owner.time, finder);
    } catch (const Error& error) {
      return std::make_shared<Image>(status_of_failure(error));
    }
  }

  std::shared_ptr<const EmbeddedTable> embedded_table(const std::string& path) {
    const std::lock_guard lock(mutex);
    const auto found = embedded.find(path);
    return found != embedded.end() ? found->second : nullptr;
  }

  ImagePtr image_of(const std::shared_ptr<const EmbeddedTable>& table, uint64_t shift) const {
    std::vector<SymbolEntry> entries;
    entries.reserve(table->symbols.size());
    for (const EmbeddedTable::Entry& symbol : table->symbols) {
      entries.push_back(SymbolEntry::make(symbol.address, symbol.size, symbol.name));
    }
    return std::make_shared<Image>(std::string(kFromRecording), std::move(entries), Layout::shifted(shift),
                                   SymbolTable::Rules::Linker, options.demangle, table);
  }

  // The recording's own table is right for certain; a file is better only if it is known to be the same build.
  template <class Load>
  ImagePtr embedded_or(const std::string& path, bool is_checked, Load load, uint64_t map_start = 0) {
    const std::shared_ptr<const EmbeddedTable> table = embedded_table(path);
    if (!table) return load();
    if (is_checked) {
      if (ImagePtr image = load(); image->status().state == LoadState::Loaded) return image;
    }
    // Kernel tables hold runtime addresses, unless a module's was taken from its file.
    const bool is_absolute = map_start != 0 && table->symbols.back().address >= map_start;
    return image_of(table, is_absolute ? 0 : map_start + table->min_address_offset - table->min_address);
  }

  KernelLoader& kernel_of(Pid guest) {
    const std::lock_guard lock(mutex);
    return guests.try_emplace(guest, options, guest, finder.diagnostics()).first->second.loader;
  }

  struct SharedLoad {
    std::mutex mutex;
    std::vector<ImagePtr> images;
  };

  SymbolOptions options;
  FileFinder finder;
  KernelLoader kernel;
  std::mutex mutex;
  std::map<Pid, GuestKernel> guests;
  absl::flat_hash_map<std::string, std::shared_ptr<const EmbeddedTable>> embedded;
  std::map<std::string, SharedLoad> by_build_id;
  RecordedJitFiles jit_files;
  std::map<std::string, std::shared_ptr<RuntimeCode>> runtimes;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, const Object*> by_key;  // by 128 bits of its hash
  std::deque<Object> objects;
};

ObjectStore::ObjectStore(SymbolOptions options, Diagnostics& diagnostics)
    : state_(std::make_unique<State>(std::move(options), diagnostics)) {}

ObjectStore::~ObjectStore() = default;

const SymbolOptions& ObjectStore::options() const { return state_->options; }

const Object& ObjectStore::file(std::string_view path, const BuildId& build_id, const FileEvidence& evidence) {
  Object::Identity identity{ObjectKind::File, std::string(path), std::string(base_name(path)), build_id};
  std::string detail;
  if (evidence.fingerprint) {
    identity.content_id = evidence.fingerprint->as_id();
    detail = identity.content_id.hex();
  } else if (build_id.empty()) {
    detail = fmt::format("{}.{}", evidence.inode, evidence.generation);
  }
  return state_->intern(std::move(identity), detail, [state = state_.get(), evidence](const Object& file) {
    return state->embedded_or(file.path(), !file.build_id().empty() || !state->options.symfs.empty(),
                              [&] { return state->load_file_once(file.path(), file.build_id(), evidence); });
  });
}

void ObjectStore::expect_file(const std::string& path, const BuildId& build_id) {
  state_->finder.add_recorded_path(build_id, path);
}

const Object& ObjectStore::vdso(const BuildId& build_id, bool is_32_bit) {
  return state_->intern({ObjectKind::Vdso, "[vdso]", "[vdso]", build_id}, is_32_bit ? "32" : "",
                        [state = state_.get(), build_id, is_32_bit] {
                          return state->embedded_or("[vdso]", !build_id.empty(),
                                                    [&] { return load_vdso(state->finder, build_id, is_32_bit); });
                        });
}

const Object& ObjectStore::kernel(const KernelMapping& mapping) {
  state_->kernel.set_mapping(mapping);
  const std::string name(kKernelObjectName);
  return state_->intern({ObjectKind::Kernel, name, name, mapping.build_id},
                        fmt::format("{:x} {}", raw(mapping.reference_address), mapping.reference_symbol),
                        [state = state_.get(), name, mapping] {
                          const bool is_named = !state->options.kallsyms.empty() || !state->options.vmlinux.empty();
                          const auto load = [&] { return state->kernel.load_kernel(mapping); };
                          return state->embedded_or(name, is_named, load, kBelowEveryKernel);
                        });
}

const Object& ObjectStore::module(std::string_view path, const BuildId& build_id, Address start, uint64_t size) {
  const ModuleMapping module{std::string(path), module_name_of(path), build_id, raw(start), size};
  return state_->intern({ObjectKind::Module, module.path, module.name, build_id, 0, start},
                        fmt::format("{:x}", module.start), [state = state_.get(), module] {
                          const auto load = [&] { return state->kernel.load_module(module); };
                          return state->embedded_or(module.path, !state->options.kallsyms.empty(), load, module.start);
                        });
}

const Object& ObjectStore::kernel_symbol(std::string_view name, Address start, uint64_t size) {
  const auto table =
      std::make_shared<const EmbeddedTable>(EmbeddedTable{.symbols = {{raw(start), size, std::string(name)}}});
  return state_->intern({ObjectKind::KernelSymbol, std::string(name), std::string(name)},
                        fmt::format("{:x} {:x}", raw(start), size),
                        [state = state_.get(), table] { return state->image_of(table, 0); });
}

const Object& ObjectStore::guest_kernel(Pid guest, const KernelMapping& mapping) {
  KernelLoader& loader = state_->kernel_of(guest);
  loader.set_mapping(mapping);
  const std::string name = guest_kernel_name(guest);
  return state_->intern(
      {.kind = ObjectKind::Kernel, .path = name, .name = name, .build_id = mapping.build_id, .in_guest = true},
      fmt::format("{:x} {}", raw(mapping.reference_address), mapping.reference_symbol),
      [&loader, mapping] { return as_guests(loader.load_kernel(mapping)); });
}

const Object& ObjectStore::guest_module(Pid guest, std::string_view path, Address start, uint64_t size) {
  KernelLoader& loader = state_->kernel_of(guest);
  const ModuleMapping module{std::string(path), module_name_of(path), {}, raw(start), size};
  Object::Identity identity{ObjectKind::Module, module.path, module.name, {}, 0, start, {}, true};
  if (!options().guest.like_perf && module.name.starts_with('['))
    identity.path = identity.name = "[guest." + module.name.substr(1);
  return state_->intern(std::move(identity), fmt::format("{:x} in {}", module.start, raw(guest)),
                        [&loader, module] { return as_guests(loader.load_module(module)); });
}

const Object& ObjectStore::unplaced_guest_code(bool in_kernel) {
  const std::string name = in_kernel ? "[guest.kernel]" : "[guest.user]";
  const ObjectKind kind = in_kernel ? ObjectKind::Kernel : ObjectKind::Plain;
  return state_->intern({.kind = kind, .path = name, .name = name, .in_guest = true}, "guest", image_of_unnamed_guest);
}

const Object& ObjectStore::perf_map(const JitOwner& owner) {
  const std::string path = perf_map_path(owner.pid);
  return state_->intern({ObjectKind::PerfMap, path, fmt::format("[JIT] tid {}", raw(owner.pid))},
                        std::to_string(owner.time), [state = state_.get(), path, owner] {
                          ImagePtr own = state->load_jit_file(JitFileKind::PerfMap, path, owner);
                          return owner.inherited != nullptr ? with_inherited_names(std::move(own), *owner.inherited)
                                                            : own;
                        });
}

bool ObjectStore::has_perf_map(const JitOwner& owner) const {
  const auto recorded = state_->jit_files.find(JitFileKind::PerfMap, owner.pid, owner.time);
  if (recorded && recorded->size() != 0) return true;
  const std::optional<JitFilesEnd> end = state_->jit_files.find_end(owner.pid, owner.time);
  const std::string path = state_->finder.jit_file(perf_map_path(owner.pid));
  return state_->finder.exists(path) && (!end || stamp_of(path).modified > end->wall_time);
}

const Object& ObjectStore::jit_dump(std::string_view path, const JitOwner& owner) {
  return state_->intern({ObjectKind::JitDump, std::string(path), std::string(base_name(path))},
                        fmt::format("{} {}", raw(owner.pid), owner.time),
                        [state = state_.get(), path = std::string(path), owner] {
                          return state->load_jit_file(JitFileKind::Dump, path, owner);
                        });
}

std::pair<const Object&, RuntimeCode&> ObjectStore::runtime(std::string_view language) {
  const std::string name = fmt::format("[{}]", language);
  std::shared_ptr<RuntimeCode> code;
  {
    const std::lock_guard lock(state_->mutex);
    std::shared_ptr<RuntimeCode>& known = state_->runtimes[name];
    if (!known) known = std::make_shared<RuntimeCode>();
    code = known;
  }
  return {state_->intern({ObjectKind::Runtime, name, name}, "", [code] { return code; }), *code};
}

const Object& ObjectStore::plain(std::string_view path) {
  const std::string_view name = path.starts_with('/') ? base_name(path) : path;
  return state_->intern({ObjectKind::Plain, std::string(path), std::string(name)}, "", [] {
    return std::make_shared<const Image>(LoadStatus{LoadState::Missing, "it is not a file"});
  });
}

void ObjectStore::add_embedded_table(EmbeddedTable table) {
  if (table.symbols.empty()) return;
  auto shared = std::make_shared<const EmbeddedTable>(std::move(table));
  const std::lock_guard lock(state_->mutex);
  state_->embedded[shared->path] = shared;
}

bool ObjectStore::has_embedded_table(const std::string& path) const { return state_->embedded_table(path) != nullptr; }

RecordedJitFiles& ObjectStore::recorded_jit_files() { return state_->jit_files; }

void ObjectStore::add_embedded_kallsyms(std::string text) { state_->kernel.set_embedded_kallsyms(std::move(text)); }

std::vector<const Object*> ObjectStore::objects() const {
  const std::lock_guard lock(state_->mutex);
  std::vector<const Object*> all;
  all.reserve(state_->objects.size());
  for (const Object& object : state_->objects) all.push_back(&object);
  return all;
}

}  // namespace perfly::symbols
