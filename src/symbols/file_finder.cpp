#include "symbols/file_finder.h"

#include <elf.h>
#include <fmt/core.h>
#include <libdeflate.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/cursor.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "symbols/this_machine.h"

namespace perfly::symbols {
namespace {

constexpr std::string_view kDebugRoot = "/usr/lib/debug";

// A 64-bit kernel runs its family's 32-bit programs too.
bool runs_on(Arch program, Arch kernel) {
  const auto family = [](Arch arch) {
    return arch == Arch::I386 ? Arch::X86_64 : arch == Arch::Arm ? Arch::Arm64 : arch;
  };
  return program == Arch::Unknown || kernel == Arch::Unknown || family(program) == family(kernel);
}

bool meets(const ElfFile& file, FileFinder::Need need) {
  if (need == FileFinder::Need::Symbols) return file.section(".symtab") != nullptr;
  return file.section(".debug_info") != nullptr || file.section(".debug_frame") != nullptr;
}

struct DebugLink {
  std::string name;
  uint32_t checksum = 0;
};

std::optional<DebugLink> debug_link_of(const ElfFile& binary) {
  const ElfSection* section = binary.section(".gnu_debuglink");
  const Bytes link = section != nullptr ? binary.bytes_at(FileOffset{section->offset}, section->size) : Bytes{};
  if (link.size() < 8) return std::nullopt;
  return DebugLink{std::string(until_nul(link)), load<uint32_t>(link.last(4).data(), binary.order())};
}

}  // namespace

LoadStatus status_of_failure(const Error& error) {
  if (error.kind() == ErrorKind::NotFound) return {LoadState::Missing, error.what()};
  const bool opened = error.kind() == ErrorKind::Format && is_regular_file(error.path());
  return {opened ? LoadState::Corrupt : LoadState::Unreadable, error.what()};
}

FileFinder::FileFinder(const SymbolOptions& options, Diagnostics& diagnostics)
    : options_(options),
      diagnostics_(diagnostics),
      caches_(options.extra_buildid_dirs),
      debuginfod_(options, diagnostics) {
  if (!options.symfs.empty()) caches_.push_back(local("/.debug"));
  const std::string cache = options.buildid_dir.empty() ? build_id_cache_folder() : options.buildid_dir;
  if (!cache.empty()) caches_.push_back(cache);
}

const FilePart* FileFinder::packed(const std::string& path) const {
  if (!options_.packed) return nullptr;
  const auto found = options_.packed->find(path);
  return found != options_.packed->end() ? found->second.get() : nullptr;
}

bool FileFinder::exists(const std::string& path) const { return packed(path) != nullptr || is_regular_file(path); }

void FileFinder::add_recorded_path(const BuildId& build_id, const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (!build_id.empty()) recorded_paths_[build_id.hex()].insert(path);
}

std::vector<std::string> FileFinder::other_paths_of(const BuildId& build_id, const std::string& path) const {
  const std::lock_guard lock(mutex_);
  const auto found = recorded_paths_.find(build_id.hex());
  if (found == recorded_paths_.end()) return {};
  std::vector<std::string> others(found->second.begin(), found->second.end());
  std::erase(others, path);
  return others;
}

std::vector<std::string> FileFinder::own_places(const std::string& path) const {
  if (!path.starts_with('/')) return {};
  std::vector<std::string> paths{local(path)};
  const std::string in_archive = options_.packed_root + path;
  if (packed(in_archive) != nullptr) paths.insert(options_.symfs.empty() ? paths.begin() : paths.end(), in_archive);
  return paths;
}

// Several programs may share a build id, and the cache's link leads to one of them. Unless the copy `is_checked` by its
// contents, it is passed over if it is of another program of this recording.
std::vector<std::string> FileFinder::cached_copies(const std::string& path, const BuildId& build_id,
                                                   const FileEvidence& evidence, bool is_checked) const {
  std::vector<std::string> paths;
  if (evidence.fingerprint) paths = cached(evidence.fingerprint->as_id(), "elf");
  if (build_id.empty()) return paths;
  const std::string entry = fmt::format("/{}/elf", build_id.hex());
  for (const std::string& cache : caches_) paths.push_back(fmt::format("{}{}{}", cache, path, entry));
  const std::vector<std::string> others = is_checked ? std::vector<std::string>() : other_paths_of(build_id, path);
  for (std::string& linked : cached(build_id, "elf")) {
    const std::string target = others.empty() ? "" : real_path(linked).value_or("");
    const auto is_others = [&](const std::string& other) {
      return base_name(other) != base_name(path) && target.ends_with(other + entry);
    };
    if (std::ranges::none_of(others, is_others)) paths.push_back(std::move(linked));
  }
  return paths;
}

std::vector<std::string> FileFinder::cached(const BuildId& build_id, std::string_view file) const {
  std::vector<std::string> paths;
  if (build_id.empty()) return paths;
  // Older recordings pad a short id with zeros, and the cache may have been filled by either kind of perf.
  std::vector<std::string> spellings{build_id.hex()};
  for (const size_t digits : {40, 32, 16}) {
    std::string spelling = build_id.hex();
    if (spelling.size() == digits || spelling.find_first_not_of('0', digits) != std::string::npos) continue;
    spelling.resize(digits, '0');
    spellings.push_back(spelling);
  }
  for (const std::string& cache : caches_) {
    for (const std::string& hex : spellings) {
      // Before perf 4.8 the entry was the file itself.
      const std::string entry = fmt::format("{}/.build-id/{}/{}", cache, hex.substr(0, 2), hex.substr(2));
      paths.push_back(is_regular_file(entry) ? entry : fmt::format("{}/{}", entry, file));
    }
  }
  return paths;
}

std::string FileFinder::jit_file(const std::string& path) const {
  const std::string name(base_name(path));
  std::vector<std::string> paths;
  if (packed(options_.packed_root + path) != nullptr) paths.push_back(options_.packed_root + path);
  if (!options_.jit_dir.empty()) paths.push_back(options_.jit_dir + "/" + name);
  if (!options_.symfs.empty()) paths.insert(paths.end(), {local(path), local("/" + name)});
  // Last, the current folder: such a file is often carried to another machine beside its recording.
  paths.insert(paths.end(), {path, name});
  const auto found = std::ranges::find_if(paths, [this](const std::string& each) { return exists(each); });
  return found != paths.end() ? *found : local(path);
}

std::vector<std::string> FileFinder::by_build_id(Bytes build_id, std::string_view suffix) const {
  if (build_id.empty()) return {};
  const std::string hex = to_hex(build_id);
  const std::string path = fmt::format("{}/.build-id/{}/{}{}", kDebugRoot, hex.substr(0, 2), hex.substr(2), suffix);
  return options_.symfs.empty() ? std::vector{path} : std::vector{local(path), path};
}

std::optional<std::string> FileFinder::difference(const ElfFile& file, const BuildId& build_id,
                                                  const FileEvidence& evidence) const {
  const std::string path = printable(file.path());
  if (!build_id.empty() && file.build_id() != build_id) {
    const std::string has = file.build_id().empty() ? "no build id" : "build id " + file.build_id().hex();
    return fmt::format("{} has {}, but {} was recorded", path, has, build_id.hex());
  }
  if (build_id.empty() && !runs_on(file.arch(), options_.arch)) {
    return path + " is for another architecture than the recording's";
  }
  if (!evidence.fingerprint || (evidence.stamp.size != 0 && stamp_of(file.path()) == evidence.stamp)) return {};
  // A damaged file, or one without code, lacks what the fingerprint was taken of.
  const Fingerprint own = fingerprint_of(file);
  const bool is_partial = !build_id.empty() && (!file.damage().empty() || file.section(".text") == nullptr);
  if (evidence.fingerprint->agrees_with(is_partial ? Fingerprint{evidence.fingerprint->code, own.names} : own))
    return {};
  return path + (build_id.empty() ? " has been replaced since it was recorded"
                                  : " has the recorded build id, but is another program");
}

FileFinder::Found FileFinder::first_match(const std::vector<std::string>& paths, const BuildId& build_id,
                                          const FileEvidence& evidence) const {
  Found found;
  const auto reject = [&](LoadStatus status) {
    if (found.failure.state == LoadState::Missing) found.failure = std::move(status);
  };
  for (const std::string& path : paths) {
    // Most candidates do not exist, and an exception for each would be slow.
    const FilePart* part = packed(path);
    if (part == nullptr && access(path.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) {
      if (found.failure.reason.empty()) found.failure.reason = printable(path) + " does not exist";
      continue;
    }
    try {
      auto file = part != nullptr ? std::make_shared<const ElfFile>(path, *part, &diagnostics_)
                                  : std::make_shared<const ElfFile>(path, &diagnostics_);
      if (std::optional<std::string> reason = difference(*file, build_id, evidence)) {
        reject({LoadState::Mismatch, std::move(*reason)});
      } else if (!found.file || file->damage().empty()) {
        // A damaged copy serves only if no whole one follows.
        found.file = std::move(file);
        if (found.file->damage().empty()) break;
      }
    } catch (const Error& error) {
      reject(status_of_failure(error));
    }
  }
  return found;
}

ElfFilePtr FileFinder::download(Debuginfod::Part part, Bytes build_id, const std::string& path) const {
  const std::optional<std::string> fetched = debuginfod_.fetch(part, build_id, printable(base_name(path)));
  if (!fetched) return nullptr;
  const Found found = first_match({*fetched}, BuildId(build_id));
  if (!found.file) diagnostics_.warn("a file from debuginfod is not used: " + found.failure.reason);
  return found.file;
}

FileFinder::Found FileFinder::binary_without_id(const std::string& path, const FileEvidence& evidence) const {
  constexpr uint64_t kSecond = 1'000'000'000;
  Found found = first_match(own_places(path), {});
  if (!found.file || found.file->path() != path || evidence.inode == 0 || !options_.symfs.empty()) return found;
  const auto mismatch = [&](std::string_view sign) {
    return Found{nullptr,
                 {LoadState::Mismatch,
                  fmt::format("{} has no build id, and {}; give --symfs / if it is the same", printable(path), sign)}};
  };
  if (!is_recorded_here(options_)) {
    const bool is_another =
        !options_.hostname.empty() && has_other_inode(path, evidence) && has_other_code_size(*found.file, evidence);
    return is_another ? mismatch("its code has another size than on the recording machine") : found;
  }
  const auto modified = static_cast<int64_t>(stamp_of(path).modified / kSecond);
  const bool is_replaced = has_other_inode(path, evidence) || (options_.end_time != 0 && modified > options_.end_time);
  return is_replaced ? mismatch("has been replaced since it was recorded") : found;
}

FileFinder::Found FileFinder::binary(const std::string& path, const BuildId& build_id,
                                     const FileEvidence& evidence) const {
  if (build_id.empty() && !evidence.fingerprint) return binary_without_id(path, evidence);

  // With something to check by, any likely place will do.
  std::vector<std::string> paths = own_places(path);
  constexpr std::string_view kDeleted = " (deleted)";
  if (path.ends_with(kDeleted)) paths.push_back(local(path.substr(0, path.size() - kDeleted.size())));
  if (!options_.symfs.empty()) paths.push_back(local("/" + std::string(base_name(path))));
  Found found = first_match(paths, build_id, evidence);
  if (found.file && found.file->damage().empty()) return found;

  const bool is_checked = evidence.fingerprint.has_value();
  std::ranges::move(cached_copies(path, build_id, evidence, is_checked), std::back_inserter(paths));
  for (const std::string& other : other_paths_of(build_id, path)) {
    if (is_checked || base_name(other) == base_name(path)) paths.push_back(local(other));
  }
  if (!build_id.empty()) std::ranges::move(by_build_id(build_id.bytes(), ""), std::back_inserter(paths));
  found = first_match(paths, build_id, evidence);
  if (found.file || build_id.empty()) return found;
  found.file = download(Debuginfod::Part::Executable, build_id.bytes(), path);
  if (found.file && difference(*found.file, build_id, evidence)) found.file = nullptr;
  return found;
}

ElfFilePtr FileFinder::debug_file(const std::string& path, const ElfFile* binary, const BuildId& build_id, Need need,
                                  const FileEvidence& evidence) const {
  const Bytes whole_id = binary != nullptr ? binary->whole_build_id() : build_id.empty() ? Bytes{} : build_id.bytes();
  const BuildId wanted(whole_id);
  const std::optional<DebugLink> link = binary != nullptr ? debug_link_of(*binary) : std::nullopt;
  const auto serves = [&](const ElfFilePtr& file) {
    if (!file || !meets(*file, need)) return false;
    return binary != nullptr ? has_same_code(*binary, *file) : !difference(*file, wanted, evidence);
  };

  std::vector<std::string> paths = by_build_id(whole_id, ".debug");
  const std::string debug_root = local(kDebugRoot);
  if (link) {
    const std::string folder = folder_of(path);
    paths.insert(paths.end(), {local(folder + link->name), local(folder + ".debug/" + link->name),
                               debug_root + folder + link->name});
  }
  if (link || !wanted.empty()) paths.insert(paths.end(), {debug_root + path + ".debug", debug_root + path});
  std::ranges::move(cached(wanted, "debug"), std::back_inserter(paths));

  for (const std::string& candidate : paths) {
    const Found found = first_match({candidate}, wanted);
    if (serves(found.file) && (!wanted.empty() || libdeflate_crc32(0, found.file->bytes().data(),
                                                                   found.file->bytes().size()) == link->checksum)) {
      return found.file;
    }
    if ((found.file && meets(*found.file, need)) || found.failure.state == LoadState::Mismatch) {
      diagnostics_.warn(
          fmt::format("{} is not used: it is of another build than {}", printable(candidate), printable(path)));
    } else if (found.failure.state == LoadState::Corrupt) {
      diagnostics_.warn("a debug file is not used: " + found.failure.reason);
    } else if (found.file && !found.file->damage().empty() && (binary == nullptr || binary->damage().empty())) {
      diagnostics_.warn(fmt::format("{} is not used: {}", printable(candidate), found.file->damage()));
    }
  }

  // The cache may hold the binary from before it was stripped, and the recording may have a copy that was not.
  std::vector<std::string> copies = cached_copies(path, wanted, evidence, binary != nullptr);
  if (binary != nullptr) {
    for (const std::string& other : other_paths_of(wanted, path)) copies.push_back(local(other));
  }
  for (const std::string& copy : copies) {
    if (ElfFilePtr file = first_match({copy}, wanted, evidence).file; serves(file)) return file;
  }
  ElfFilePtr fetched = wanted.empty() ? nullptr : download(Debuginfod::Part::DebugInfo, whole_id, path);
  return serves(fetched) ? fetched : nullptr;
}

ElfFilePtr FileFinder::supplementary_file(const ElfFile& debug) const {
  std::string name;
  Bytes build_id;
  if (const Bytes link = debug.contents(".gnu_debugaltlink"); !link.empty()) {
    Cursor in(link, debug.order());
    name = in.c_string();
    build_id = in.rest();
  } else if (const Bytes standard = debug.contents(".debug_sup"); !standard.empty()) {
    Cursor in(standard, debug.order());
    in.u16();
    if (in.u8() != 0) return nullptr;  // this is the supplement
    name = in.c_string();
  } else {
    return nullptr;
  }

  std::vector<std::string> paths = by_build_id(build_id, ".debug");
  if (name.starts_with('/')) {
    paths.push_back(local(name));
  } else {
    // Relative to the file itself, not to the link in .build-id that led to it.
    paths.push_back(folder_of(real_path(debug.path()).value_or(debug.path())) + name);
  }
  ElfFilePtr file = first_match(paths, BuildId(build_id)).file;
  if (!file) file = download(Debuginfod::Part::DebugInfo, build_id, name);
  if (!file) {
    diagnostics_.warn(fmt::format("{} needs {}, which was not found; some inlined functions have no name",
                                  printable(debug.path()), printable(name)));
  }
  return file;
}

}  // namespace perfly::symbols
