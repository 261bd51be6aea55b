#include <array>
#include <cerrno>

#include "cli/command.h"
#include "cli/console.h"

namespace perfly::cli {
namespace {

// The release of perf whose options and output perfly follows. Clients choose their options by it.
constexpr std::string_view kFollowedPerf = "6.12.0";

struct BuildOption {
  std::string_view name;
  std::string_view macro;
  bool is_on;
};

// perf's names. One is on if perfly does what perf needs that library for, by whatever means.
constexpr std::array kBuildOptions = std::to_array<BuildOption>({
    {"aio", "AIO_SUPPORT", true},
    {"bpf", "LIBBPF_SUPPORT", true},
    {"bpf_skeletons", "BPF_SKEL", true},
    {"debuginfod", "DEBUGINFOD_SUPPORT", true},
    {"dwarf", "DWARF_SUPPORT", true},
    {"dwarf_getlocations", "DWARF_GETLOCATIONS_SUPPORT", false},
    {"dwarf-unwind", "DWARF_UNWIND_SUPPORT", true},
    {"auxtrace", "AUXTRACE_SUPPORT", false},
    {"libaudit", "LIBAUDIT_SUPPORT", false},
    {"libbfd", "LIBBFD_SUPPORT", false},
    {"libcapstone", "LIBCAPSTONE_SUPPORT", true},
    {"libcrypto", "LIBCRYPTO_SUPPORT", false},
    {"libdw-dwarf-unwind", "DWARF_SUPPORT", true},
    {"libelf", "LIBELF_SUPPORT", true},
    {"libnuma", "LIBNUMA_SUPPORT", false},
    {"libopencsd", "CSTRACE_SUPPORT", false},
    {"libperl", "LIBPERL_SUPPORT", false},
    {"libpfm4", "LIBPFM", false},
    {"libpython", "LIBPYTHON_SUPPORT", true},
    {"libslang", "SLANG_SUPPORT", true},
    {"libtraceevent", "LIBTRACEEVENT", true},
    {"libunwind", "LIBUNWIND_SUPPORT", true},
    {"lzma", "LZMA_SUPPORT", true},
    {"numa_num_possible_cpus", "LIBNUMA_SUPPORT", false},
    {"syscall_table", "SYSCALL_TABLE_SUPPORT", true},
    {"zlib", "ZLIB_SUPPORT", true},
    {"zstd", "ZSTD_SUPPORT", true},
});

// Distributions also install perf under names such as perf_6.12.
bool is_called_as_perf() {
  const std::string_view name = program_invocation_short_name;
  return name == "perf" || name.starts_with("perf_") || name.starts_with("perf-") || name.starts_with("perf.");
}

class VersionAction : public Action {
 public:
  void declare(Options& options) override {
    options.flag("--build-options", "tell which of perf's optional features perfly has", build_options_);
  }

  int run(const Arguments& /*operands*/) override {
    TextBuffer out;
    if (is_called_as_perf()) {
      out.print("perf version {}-perfly-{}\n", kFollowedPerf, version());
    } else {
      out.print("perfly version {}\n", version());
    }
    if (build_options_) {
      for (const BuildOption& option : kBuildOptions)
        out.print("{:>22}: [ {:<3} ]  # HAVE_{}\n", option.name, option.is_on ? "on" : "OFF", option.macro);
    }
    standard_output().flush(out);
    return 0;
  }

 private:
  bool build_options_ = false;
};

}  // namespace

Command version_command() {
  return {.name = "version",
          .summary = "Show the version",
          .examples = "perfly version\nperfly version --build-options",
          .make = make_action<VersionAction>};
}

}  // namespace perfly::cli
