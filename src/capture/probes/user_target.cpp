#include <elf.h>
#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "capture/kernel/system_files.h"
#include "capture/probes/binary_search.h"
#include "capture/probes/debug_variables.h"
#include "capture/probes/dwarf_types.h"
#include "capture/probes/function_code.h"
#include "capture/probes/function_search.h"
#include "capture/probes/passing_exceptions.h"
#include "capture/probes/probe_target.h"
#include "symbols/elf_symbols.h"
#include "symbols/object_store.h"

namespace perfly::capture {
namespace {

class UserTarget final : public ProbeTarget {
 public:
  explicit UserTarget(const std::string& name)
      : elf_(find_probed_file(name)), object_(store_.file(elf_.path(), elf_.build_id())) {
    if (std::ranges::any_of(elf_.path(), [](unsigned char c) { return c <= ' ' || c == '#'; }))
      throw Error::in_file(ErrorKind::Unsupported, elf_.path(),
                           "the kernel takes no probe on a path with white space or '#'");
  }

  const std::string& name() const override { return elf_.path(); }
  bool is_kernel() const override { return false; }
  Arch arch() const override { return elf_.arch(); }
  std::set<std::string> function_names() override { return function_names_of(object_); }

  const DebugCode* debug_code() override {
    const symbols::ElfFile* debug = object_.debug_elf();
    if (!code_ && debug != nullptr && debug->section(".debug_info") != nullptr)
      code_.emplace(debug->path()).take_frames_from(elf_.path());
    return code_ ? &*code_ : nullptr;
  }

  std::vector<ProbeSpot> spots_of(const std::string& function, uint64_t offset) override {
    const std::optional<uint64_t> number = parse_unsigned(function, 0);
    const std::set<uint64_t> starts = number ? std::set{*number} : find_definitions(elf_, object_, function);
    if (offset != 0 && starts.size() > 1)
      throw refusal(fmt::format("'{}' is defined at {:#x}, so an offset in it is ambiguous; give a number", function,
                                fmt::join(starts, " and ")));
    std::vector<ProbeSpot> spots;
    for (const uint64_t start : starts) {
      const FileOffset place{start + offset};
      const symbols::Symbol* holder = object_.find_function(place);
      const std::optional<ElfAddress> address = object_.to_address(place);
      if (!address || (offset != 0 && !number && holder != object_.find_function(FileOffset{start})))
        throw refusal(fmt::format("{}+{} lies outside {}", function, offset, number ? "its code" : "the function"));
      const bool is_entry = (!number && offset == 0) || (holder != nullptr && holder->start() == place);
      if (!is_entry) check_instruction_start(raw(*address));
      const bool is_copy = holder != nullptr && (holder->raw_name().find(".isra") != std::string_view::npos ||
                                                 holder->raw_name().find(".constprop") != std::string_view::npos);
      spots.push_back({number ? "abs_" + fmt::format("{:x}", *number) : function, raw(*address), is_entry,
                       is_entry && !is_copy && !is_go()});
    }
    return spots;
  }

  std::vector<ProbeSpot> static_spots(const ProbePlace& place) override {
    std::vector<ProbeSpot> spots;
    std::vector<std::string> names;
    for (StaticProbe& note : static_probes_of(elf_)) {
      names.push_back(note.provider + ":" + note.name);
      if (matches_glob(place.provider, note.provider) && matches_glob(place.function, note.name))
        spots.push_back({.function = note.name, .address = note.address, .note = note});
    }
    const std::string wanted = place.provider + ":" + place.function;
    if (spots.empty())
      throw refusal(names.empty() ? "has no static probes"
                                  : fmt::format("no static probe '{}'{}", wanted, suggestion(wanted, names)));
    return spots;
  }

  // The kernel catches a return by changing the address on the stack. Go's runtime and the unwinder of exceptions read
  // that address, and end the program if it is not theirs.
  std::optional<std::set<uint64_t>> safe_returns(const ProbeSpot& entry, bool even_if_harmless) override {
    if (is_go()) throw refusal("a return probe would crash a Go program, whose stacks move");
    if (!is_entered_by_call(entry.address))
      throw refusal(fmt::format("'{}' is not called, so it has no return address for a probe", entry.function));
    if (uses_its_return_address(elf_, entry.address)) {
      FunctionCode code(object_, entry.address);
      if (code.tail_calls.empty() && !code.returns.empty()) return std::move(code.returns);
      throw refusal(fmt::format("'{}' uses its return address, which a return probe would change", entry.function));
    }
    if (!even_if_harmless && (entry.never_throws || !may_pass_exceptions(elf_, entry.address))) return std::nullopt;
    const std::string remedy =
        fmt::format("if no exception or cancellation passes it, write {}{}", entry.function, kNeverThrowsMark);
    std::optional<FunctionCode> code;
    try {
      code.emplace(object_, entry.address);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("{}\nor, {}", error.what(), remedy));
    }
    const bool is_leaf = code->calls.empty() && code->tail_calls.empty();
    if (!even_if_harmless && is_leaf && !code->has_jump_table) return std::nullopt;
    if (code->tail_calls.empty() && !code->returns.empty()) return std::move(code->returns);
    if (!even_if_harmless && !reaches_code_that_may_throw(object_, entry.address)) return std::nullopt;
    if (code->tail_calls.empty()) throw refusal(fmt::format("'{}' never returns", entry.function));
    const FunctionCode::Callee next = code->tail_calls.front();
    throw refusal(fmt::format(
        "'{}' may leave by a jump{}, and the kind of return probe that sees this ends a program when an exception "
        "passes "
        "it\nprobe its caller or the function that it jumps to, or build with -fno-optimize-sibling-calls; or, {}",
        entry.function, next != nullptr ? fmt::format(" to {}", printable(next->name())) : " through a pointer",
        remedy));
  }

  bool recurs_and_leaves_by_return(const ProbeSpot& entry) override try {
    const FunctionCode code(object_, entry.address);
    const auto is_itself = [&](FunctionCode::Callee callee) {
      return callee != nullptr && raw(callee->address()) == entry.address;
    };
    return std::ranges::any_of(code.calls, is_itself) && code.tail_calls.empty() && !code.returns.empty();
  } catch (const Error&) {
    return false;  // the kernel's probe needs no disassembler
  }

  std::string location_of(const ProbeSpot& spot) override {
    const std::string place = fmt::format("{}:{:#x}", elf_.path(), offset_of(spot.address));
    return spot.note && spot.note->semaphore != 0 ? fmt::format("{}({:#x})", place, offset_of(spot.note->semaphore))
                                                  : place;
  }

  std::vector<Variable> locals_at(const ProbeSpot& spot) override {
    if (spot.note) {
      return arguments_of(*spot.note, arch(), [&](const std::string& symbol, int64_t offset) {
        const auto address = address_of_symbol(symbol);
        return address ? name_address(spot, *address + offset) : "";
      });
    }
    const auto variables = variables_at(spot);
    return variables ? variables->locals() : std::vector<Variable>();
  }

  std::vector<Variable> globals_at(const ProbeSpot& spot, const std::string& name) override {
    const auto variables = variables_at(spot);
    return variables ? variables->globals(name) : std::vector<Variable>();
  }

  std::optional<VariableType> result_of(const ProbeSpot& spot) override {
    const std::optional<CodePoint> point = point_of(spot);
    return point ? std::optional(type_of(point->outer)) : std::nullopt;
  }

 private:
  Error refusal(const std::string& why) const { return Error::in_file(ErrorKind::Usage, elf_.path(), why); }

  bool is_go() const { return object_.language() == "go"; }

  // On top of the stack there, a program has its argc, and the loader's stub the number of a relocation.
  bool is_entered_by_call(uint64_t address) const {
    const symbols::ElfSection* stubs = elf_.section(".plt");
    return address != raw(elf_.entry_point()) && (stubs == nullptr || address != stubs->address);
  }

  // The kernel writes a breakpoint wherever it is told to.
  void check_instruction_start(uint64_t address) const {
    const FunctionCode code(object_, address);
    const auto next = code.instructions.lower_bound(address);
    if (next != code.instructions.end() && *next == address) return;
    throw refusal(fmt::format("{:#x} is {} bytes into an instruction, where a probe would break the program",
                              offset_of(address), address - *std::prev(next)));
  }

  uint64_t offset_of(uint64_t address) const {
    const std::optional<FileOffset> offset = object_.to_offset(ElfAddress{address});
    if (!offset) throw refusal(fmt::format("the address {:#x} lies outside the file", address));
    return raw(*offset);
  }

  std::optional<uint64_t> address_of_symbol(const std::string& symbol) const {
    const auto exported = symbols::ElfSymbols(elf_, SHT_DYNSYM).value_of(symbol);
    return exported ? exported
                    : symbols::ElfSymbols(object_.debug_elf() != nullptr ? *object_.debug_elf() : elf_, SHT_SYMTAB)
                          .value_of(symbol);
  }

  // The kernel adds this to where the probe's own part of the file would begin, so it reaches .bss too.
  std::string name_address(const ProbeSpot& spot, uint64_t address) const {
    return fmt::format("@+{:#x}", address - spot.address + offset_of(spot.address));
  }

  std::optional<CodePoint> point_of(const ProbeSpot& spot) {
    return spot.point || debug_code() == nullptr ? spot.point : code_->function_at(spot.address);
  }

  std::optional<DebugVariables> variables_at(const ProbeSpot& spot) {
    const std::optional<CodePoint> point = point_of(spot);
    if (!point) return std::nullopt;
    return DebugVariables(*code_, *point, arch(),
                          [this, spot](uint64_t address) { return name_address(spot, address); });
  }

  symbols::ElfFile elf_;
  Diagnostics ignored_;
  symbols::ObjectStore store_{{.debuginfod = false}, ignored_};
  const symbols::Object& object_;
  std::optional<DebugCode> code_;
};

}  // namespace

std::unique_ptr<ProbeTarget> open_user_target(const std::string& name) { return std::make_unique<UserTarget>(name); }

}  // namespace perfly::capture
