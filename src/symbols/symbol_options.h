// Where to look for symbols, and what is known of the machine that made the recording.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arch.h"

namespace perfly::symbols {

struct SymbolOptions {
  std::string symfs;                            // a folder that stands for the recording machine's root
  std::string kallsyms;                         // a copy of its /proc/kallsyms
  std::string vmlinux;                          // its kernel image
  std::string buildid_dir;                      // perf's build-id cache; empty for $PERF_BUILDID_DIR or ~/.debug
  std::vector<std::string> extra_buildid_dirs;  // searched before it: an unpacked archive
  std::string jit_dir;                          // searched first for perf-PID.map and jit-PID.dump
  bool demangle = true;
  bool debuginfod = true;  // whether the servers in $DEBUGINFOD_URLS may be asked

  // From the recording's header.
  Arch arch = Arch::Unknown;
  std::string kernel_release;

  // Called now and then, on any thread, with a line about a download; and with an empty one when it ends.
  std::function<void(std::string_view)> on_download;
};

}  // namespace perfly::symbols
