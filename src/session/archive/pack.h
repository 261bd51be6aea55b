// Packs a recording with all that names its samples, for reading on another machine.
#pragma once

#include <string>

#include "session/session.h"

namespace perfly::session {

struct PackedArchive {
  size_t symbol_files = 0;
  uint64_t bytes = 0;
};

// Runs the session, which must be of a file or a directory. What is not found is a warning in its diagnostics.
PackedArchive pack_archive(Session& session, const std::string& path, bool with_debug_files);

}  // namespace perfly::session
