// jitdump files: a JIT compiler's timed log of the code that it made, with its bytes and source lines. Addresses are
// reused, but each piece of code has its own place in the file; so that place is its FileOffset, whatever the time.
#pragma once

#include <string>

#include "symbols/file_finder.h"
#include "symbols/image.h"

namespace perfly::symbols {

ImagePtr load_jit_dump(const FileFinder& finder, const std::string& path);

}  // namespace perfly::symbols
