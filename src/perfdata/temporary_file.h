// A nameless file in $TMPDIR, for input that can be neither kept in memory nor read twice.
#pragma once

#include <string_view>

#include "base/file.h"

namespace perfly::perfdata {

inline constexpr std::string_view kTemporaryFileName = "a temporary file in $TMPDIR";

FileDescriptor open_temporary_file();

}  // namespace perfly::perfdata
