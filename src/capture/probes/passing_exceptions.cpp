#include "capture/probes/passing_exceptions.h"

#include <elf.h>

#include <algorithm>
#include <set>

#include "base/cursor.h"
#include "base/error.h"
#include "capture/kernel/system_files.h"
#include "capture/probes/binary_search.h"
#include "capture/probes/function_code.h"
#include "symbols/elf_symbols.h"

namespace perfly::capture {
namespace {

struct Linkage {
  bool is_program = false;
  std::string_view own_name;
  std::vector<std::string_view> needed;
};

Linkage linkage_of(const symbols::ElfFile& file) {
  Linkage linkage{.is_program = file.type() == ET_EXEC};
  const Bytes names = file.contents(".dynstr");
  Cursor in(file.contents(".dynamic"), file.order());
  const auto word = [&]() -> uint64_t { return file.is_64_bit() ? in.u64() : in.u32(); };
  while (const uint64_t tag = in.at_end() ? DT_NULL : word()) {
    const uint64_t value = word();
    const auto name = [&] { return until_nul(names.subspan(std::min<uint64_t>(value, names.size()))); };
    if (tag == DT_NEEDED) linkage.needed.push_back(name());
    if (tag == DT_SONAME) linkage.own_name = name();
    if (tag == DT_FLAGS_1 && (value & DF_1_PIE) != 0) linkage.is_program = true;
  }
  return linkage;
}

bool is_part_of_c_library(std::string_view name) {
  constexpr std::string_view kParts[] = {"libc.",    "libm.so",    "libmvec.so", "libpthread.so", "libdl.so",
                                         "librt.so", "libutil.so", "ld-linux",   "ld-musl"};
  return std::ranges::any_of(kParts, [name](std::string_view part) { return name.starts_with(part); });
}

// The C library's functions that run their caller's code.
bool takes_callback(std::string_view name) {
  constexpr const char* kPatterns[] = {
      "qsort*",          "bsearch", "lfind",  "lsearch",        "tsearch",           "tfind",  "tdelete",   "twalk*",
      "tdestroy",        "*ftw",    "*ftw64", "*fts*",          "scandir*",          "glob*",  "*_once",    "*exit",
      "*fork",           "dl*",     "_dl*",   "__cxa_finalize", "__libc_start_main", "argp_*", "*obstack*", "*context",
      "__call_tls_dtors"};
  return std::ranges::any_of(kPatterns, [name](const char* glob) { return matches_glob(glob, std::string(name)); });
}

// Those in which POSIX has pthread_cancel take effect, and their Linux kin.
bool is_cancellation_point(std::string_view name) {
  constexpr const char* kPatterns[] = {"accept*",        "aio_suspend*",
                                       "close",          "connect",
                                       "creat*",         "epoll_*wait*",
                                       "fcntl*",         "fdatasync",
                                       "fsync",          "lockf*",
                                       "mq_*receive",    "mq_*send",
                                       "msgrcv",         "msgsnd",
                                       "msync",          "open",
                                       "open64",         "openat*",
                                       "pause",          "poll",
                                       "ppoll",          "pread*",
                                       "pwrite*",        "read",
                                       "readv",          "recv*",
                                       "select",         "pselect",
                                       "send",           "sendto",
                                       "send*msg",       "sigsuspend",
                                       "sig*wait*",      "*sleep",
                                       "system",         "tcdrain",
                                       "wait*",          "write",
                                       "writev",         "pthread_cond_*wait",
                                       "pthread_*join*", "pthread_testcancel",
                                       "sem_wait",       "sem_timedwait",
                                       "sem_clockwait"};
  return std::ranges::any_of(kPatterns, [name](const char* glob) { return matches_glob(glob, std::string(name)); });
}

bool may_unwind_in_c_library(std::string_view name) { return takes_callback(name) || is_cancellation_point(name); }

// What it does not export has no name to go by.
bool c_library_calls_back(const symbols::ElfFile& library, uint64_t address) {
  const symbols::ElfSymbols exported(library, SHT_DYNSYM);
  bool is_exported = false;
  for (size_t index = 0; index < exported.size(); ++index) {
    if (exported[index].value != address) continue;
    if (may_unwind_in_c_library(exported.name_of(exported[index]))) return true;
    is_exported = true;
  }
  return !is_exported;
}

template <class Matches>
bool has_symbol(const symbols::ElfFile& file, Matches matches) {
  for (const uint32_t type : {SHT_DYNSYM, SHT_SYMTAB}) {
    const symbols::ElfSymbols table(file, type);
    for (size_t index = 0; index < table.size(); ++index) {
      if (matches(table.name_of(table[index]))) return true;
    }
  }
  return false;
}

// A library calls its own exported functions through stubs too. An indirect function's address is only its resolver's.
std::optional<uint64_t> plain_function_in(const symbols::ElfSymbols& table, std::string_view name) {
  for (size_t index = 0; index < table.size(); ++index) {
    const symbols::ElfSymbol symbol = table[index];
    if (symbol.section != SHN_UNDEF && ELF64_ST_TYPE(symbol.info) == STT_FUNC && table.name_of(symbol) == name)
      return symbol.value;
  }
  return std::nullopt;
}

// Its own code throws or catches any. A static program that is stripped has only the section to tell by.
bool uses_exceptions(const symbols::ElfFile& file) {
  return has_symbol(file,
                    [](std::string_view name) {
                      return name.starts_with("__gxx_personality") || name.starts_with("_Unwind_RaiseException") ||
                             name == "rust_eh_personality";
                    }) ||
         file.section(".gcc_except_table") != nullptr;
}

}  // namespace

bool may_pass_exceptions(const symbols::ElfFile& file, uint64_t address) {
  if (file.sections().empty()) return true;
  const Linkage linkage = linkage_of(file);
  if (is_part_of_c_library(linkage.own_name)) return c_library_calls_back(file, address);
  // Any program may use a library.
  return !linkage.is_program || !std::ranges::all_of(linkage.needed, is_part_of_c_library) || uses_exceptions(file) ||
         has_symbol(file, [](std::string_view name) {
           return name == "dlopen" || name == "dlmopen" || name == "makecontext" || name == "sigaltstack" ||
                  name == "backtrace";
         });
}

bool uses_its_return_address(const symbols::ElfFile& file, uint64_t address) {
  constexpr const char* kPatterns[] = {"*setjmp", "*getcontext", "*swapcontext", "backtrace", "__backtrace",
                                       "dl*open", "dlsym",       "dlvsym",       "*mcount"};
  for (const uint32_t type : {SHT_DYNSYM, SHT_SYMTAB}) {
    const symbols::ElfSymbols table(file, type);
    for (size_t index = 0; index < table.size(); ++index) {
      if (table[index].value != address) continue;
      const std::string name(table.name_of(table[index]));
      if (std::ranges::any_of(kPatterns, [&name](const char* glob) { return matches_glob(glob, name); })) return true;
    }
  }
  return false;
}

bool reaches_code_that_may_throw(const symbols::Object& object, uint64_t address) try {
  constexpr size_t kMostFunctions = 200;
  const symbols::ElfFile c_library(find_probed_file("libc.so.6"));
  const symbols::ElfSymbols in_c_library(c_library, SHT_DYNSYM), exported(*object.elf(), SHT_DYNSYM);
  std::set<uint64_t> seen{address};
  for (std::vector<uint64_t> waiting{address}; !waiting.empty();) {
    FunctionCode code(object, waiting.back());
    waiting.pop_back();
    if (code.has_jump_table || seen.size() > kMostFunctions) return true;
    code.calls.insert(code.calls.end(), code.tail_calls.begin(), code.tail_calls.end());
    for (const FunctionCode::Callee callee : code.calls) {
      if (callee == nullptr) return true;
      const std::optional<uint64_t> start = callee->kind() == symbols::SymbolKind::PltStub
                                                ? plain_function_in(exported, callee->raw_name())
                                                : raw(callee->address());
      if (!start && (!in_c_library.value_of(callee->raw_name()) || may_unwind_in_c_library(callee->raw_name())))
        return true;
      if (start && seen.insert(*start).second) waiting.push_back(*start);
    }
  }
  return false;
} catch (const Error&) {
  return true;
}

}  // namespace perfly::capture
