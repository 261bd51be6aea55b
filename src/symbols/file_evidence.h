// What a recording knows of a mapped file, besides its path and its build id.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "symbols/fingerprint.h"

namespace perfly::symbols {

// Size and time of change. A file that still has them need not be read to be recognised.
struct FileStamp {
  uint64_t size = 0;
  uint64_t modified = 0;  // nanoseconds since 1970

  bool operator==(const FileStamp&) const = default;
};

// Zeros if there is no such file.
FileStamp stamp_of(const std::string& path);

struct FileEvidence {
  // From the kernel's record of the mapping; 0 if unknown.
  uint64_t inode = 0;
  uint64_t generation = 0;
  // From perfly's recorder, which has read the file.
  std::optional<Fingerprint> fingerprint;
  FileStamp stamp;
  // Of the first mapping, if it is executable; otherwise 0.
  uint64_t code_offset = 0, code_length = 0;
  bool may_be_a_piece = false;  // it is from /proc, where mprotect and the like have split mappings
};

// Whether the file at `path` is another than the one that the kernel numbered.
bool has_other_inode(const std::string& path, const FileEvidence& evidence);
// Whether no loader would have mapped the file's code as it was recorded.
bool has_other_code_size(const ElfFile& file, const FileEvidence& evidence);

}  // namespace perfly::symbols
