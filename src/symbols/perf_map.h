// /tmp/perf-PID.map, in which a JIT compiler logs "START SIZE NAME" for each function that it makes.
#pragma once

#include <string>

#include "symbols/file_finder.h"
#include "symbols/image.h"

namespace perfly::symbols {

ImagePtr load_perf_map(const FileFinder& finder, const std::string& path);

}  // namespace perfly::symbols
