#include "cli/destination.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/input_options.h"

namespace perfly::cli {
namespace {

bool is_part_of_recording(const std::string& path, const std::string& recording) {
  struct stat target{}, input{};
  if (stat(path.c_str(), &target) != 0 || !S_ISREG(target.st_mode)) return false;
  if ((recording == "-" ? fstat(STDIN_FILENO, &input) : stat(recording.c_str(), &input)) != 0) return false;
  if (S_ISDIR(input.st_mode)) {
    const std::string name(base_name(real_path(path).value_or(path)));
    const bool has_records = name == "data" || (name.starts_with("data.") && parse_unsigned(name.substr(5)));
    if (!has_records || stat((recording + '/' + name).c_str(), &input) != 0) return false;
  }
  return input.st_dev == target.st_dev && input.st_ino == target.st_ino;
}

}  // namespace

Readers readers_of_input(const std::string& path) { return Readers::of(path.empty() ? default_input_path() : path); }

void refuse_overwriting(const std::string& path, std::span<const std::string> recordings) {
  for (const std::string& recording : recordings) {
    if (is_part_of_recording(path, recording.empty() ? "perf.data" : recording)) {
      throw Error::in_file(ErrorKind::Usage, path, "is the recording itself; give -o another name");
    }
  }
}

Destination::Destination(std::string path, std::span<const std::string> recordings, Readers readers)
    : path_(std::move(path)) {
  if (path_ == "-") return;
  refuse_overwriting(path_, recordings);
  file_.emplace(path_, readers);
}

Output Destination::output() const { return file_ ? file_->output() : standard_output(); }

void Destination::commit() {
  if (file_) file_->commit();
}

}  // namespace perfly::cli
