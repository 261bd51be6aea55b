// Fetches files by build id from the servers in $DEBUGINFOD_URLS. elfutils' client, which keeps a cache, is loaded on
// first use: with curl and its TLS libraries it would slow the start of every command.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/diagnostics.h"
#include "symbols/symbol_options.h"

namespace perfly::symbols {

class Debuginfod {
 public:
  enum class Part { Executable, DebugInfo };

  Debuginfod(const SymbolOptions& options, Diagnostics& diagnostics);

  // The path of the file in the client's cache. `name` is what progress and warnings call the object.
  std::optional<std::string> fetch(Part part, Bytes build_id, const std::string& name);

 private:
  const SymbolOptions& options_;
  Diagnostics& diagnostics_;
  std::mutex mutex_;
  bool enabled_;  // until the library or the servers fail: one wait is enough
};

}  // namespace perfly::symbols
