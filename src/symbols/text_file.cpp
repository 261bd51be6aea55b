#include "symbols/text_file.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "symbols/inflate.h"

namespace perfly::symbols {

TextFile::TextFile(const std::string& path) : path_(path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && status.st_size == 0) {
    copy_ = read_file(path);  // files in /proc have no size
    return;
  }
  mapping_ = MappedFile(path);
  if (!is_compressed_file(mapping_.bytes())) return;
  try {
    copy_ = as_text(inflate_file(mapping_.bytes()));
  } catch (const Error& error) {
    throw Error::in_file(ErrorKind::Format, path, error.what());
  }
}

std::string_view TextFile::encoding_hint() const {
  if (text().starts_with("\177ELF")) return "; it is an ELF file";
  return text().substr(0, 4).find('\0') != std::string_view::npos ? "; if it is UTF-16, save it as UTF-8" : "";
}

}  // namespace perfly::symbols
