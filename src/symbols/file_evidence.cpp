#include "symbols/file_evidence.h"

#include <elf.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "symbols/elf_file.h"

namespace perfly::symbols {

FileStamp stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {static_cast<uint64_t>(status.st_size), nanoseconds_of(status.st_mtim)};
}

// Devices are not compared: btrfs and overlayfs give stat another one than they give the kernel's record.
bool has_other_inode(const std::string& path, const FileEvidence& evidence) try {
  if (evidence.inode == 0) return false;
  const FileDescriptor file = open_regular_file(path);
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return false;
  // An overlay of several file systems numbers its layers in the top bits.
  constexpr uint64_t kOwnBits = (uint64_t{1} << 48) - 1;
  if (((status.st_ino ^ evidence.inode) & kOwnBits) != 0) return true;
  // ext4 gives a new file the number of the one that was just deleted.
  unsigned generation[2] = {};
  return evidence.generation != 0 && ioctl(file.get(), FS_IOC_GETVERSION, generation) == 0 &&
         generation[0] != static_cast<uint32_t>(evidence.generation);
} catch (const Error&) {
  return false;  // whoever opens it next tells why
}

// At offset 0, a loader maps the room for all segments.
bool has_other_code_size(const ElfFile& file, const FileEvidence& evidence) {
  if (evidence.code_offset == 0) return false;
  for (const ElfSegment& segment : file.segments()) {
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0) continue;
    for (const uint64_t page : {4 << 10, 16 << 10, 64 << 10}) {
      const uint64_t start = segment.offset / page * page,
                     end = (segment.offset + segment.file_size + page - 1) / page * page;
      if (start == evidence.code_offset && end - start == evidence.code_length) return false;
      if (evidence.may_be_a_piece && start <= evidence.code_offset &&
          evidence.code_offset + evidence.code_length <= end)
        return false;
    }
  }
  return true;
}

}  // namespace perfly::symbols
