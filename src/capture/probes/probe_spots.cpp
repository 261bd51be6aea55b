#include "capture/probes/probe_spots.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/kernel/system_files.h"
#include "capture/probes/function_search.h"
#include "symbols/demangle.h"

namespace perfly::capture {
namespace {

Error spot_refusal(const ProbeTarget& target, const std::string& why) {
  return {ErrorKind::Usage,
          printable(fmt::format("{}: {}", target.name().empty() ? "the kernel" : target.name(), why))};
}

const DebugCode& needed_debug_code(ProbeTarget& target) {
  if (target.debug_code() == nullptr)
    throw spot_refusal(target, "lines need debug information; build with -g, or install the package that has it");
  return *target.debug_code();
}

bool has_wildcards(const std::string& name) {
  return name.find_first_of("*?[") != std::string::npos && name.find('(') == std::string::npos &&
         name.find("operator") == std::string::npos;
}

bool is_function_named(const DwarfEntry& function, const std::string& wanted) {
  const std::string name = function.name();
  if (name.empty()) return false;
  if (name == wanted) return true;
  // Only then is it worth demangling.
  const std::string linkage =
      wanted.find(name.substr(0, name.find('<'))) != std::string::npos ? function.linkage_name() : "";
  return !linkage.empty() &&
         (linkage == wanted || plain_function_name(symbols::demangle(linkage, false).value_or("")) == wanted);
}

std::vector<CodePoint> starts_in_debug_code(const DebugCode& code, const std::string& function,
                                            const std::string& file) {
  return code.starts_of([&](const DwarfEntry& entry) {
    return is_function_named(entry, function) && (file.empty() || is_source_file(entry.declared_file(), file));
  });
}

[[noreturn]] void refuse_unknown_function(ProbeTarget& target, const ProbePlace& place) {
  const std::set<std::string> names = target.function_names();
  const bool is_elsewhere = !place.file.empty() && names.contains(place.function);
  throw spot_refusal(target,
                     fmt::format("no function '{}'{}", place.function,
                                 is_elsewhere ? " in " + place.file
                                              : suggestion(place.function, std::vector(names.begin(), names.end()))));
}

// Never empty. A symbol may be another name for the function, as malloc is for __libc_malloc.
std::vector<CodePoint> written_starts(ProbeTarget& target, const ProbePlace& place) {
  const DebugCode& code = needed_debug_code(target);
  std::vector<CodePoint> starts = starts_in_debug_code(code, place.function, place.file);
  if (!starts.empty()) return starts;
  const std::vector<ProbeSpot> symbols = target.spots_of(place.function, 0);
  if (symbols.empty() || !place.file.empty()) refuse_unknown_function(target, place);
  if (const std::optional<CodePoint> point = code.function_at(symbols.front().address))
    starts = starts_in_debug_code(code, point->function.name(), "");
  if (starts.empty()) throw spot_refusal(target, fmt::format("the debug information lacks '{}'", place.function));
  return starts;
}

std::vector<ProbeSpot> function_spots(ProbeTarget& target, const std::string& function, const ProbePlace& place,
                                      SpotOptions::Inlined inlined) {
  using Inlined = SpotOptions::Inlined;
  std::vector<ProbeSpot> spots = target.spots_of(function, place.offset);
  if (place.file.empty() &&
      (place.offset != 0 || (inlined != Inlined::Too && !spots.empty()) || target.debug_code() == nullptr))
    return spots;

  const std::vector<CodePoint> starts = starts_in_debug_code(needed_debug_code(target), function, place.file);
  const auto is_described = [&](const ProbeSpot& spot) {
    return spot.kernel_location.empty() &&
           std::ranges::count(starts, spot.address - place.offset, &CodePoint::address) != 0;
  };
  if (!place.file.empty() || (target.is_kernel() && !starts.empty())) std::erase_if(spots, std::not_fn(is_described));
  const bool has_symbols = !spots.empty();
  bool has_inlined = false;
  for (const CodePoint& start : starts) {
    has_inlined = has_inlined || start.is_inlined();
    const bool is_wanted = start.is_inlined() ? inlined != Inlined::Never && !place.on_return : !has_symbols;
    if (is_wanted && place.offset == 0 && std::ranges::count(spots, start.address, &ProbeSpot::address) == 0)
      spots.push_back({function, start.address, true, false, start});
  }
  if (spots.empty() && has_inlined && place.on_return && !has_wildcards(place.function))
    throw spot_refusal(target, fmt::format("'{}' is inlined wherever it is called, so it never returns", function));
  return spots;
}

std::vector<int> lines_matching(const SourceText& source, std::string pattern) {
  const auto squeezed = [](std::string text) {
    std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
    return text;
  };
  pattern = squeezed(std::move(pattern));
  std::vector<int> lines;
  for (const int line : source.probeable) {
    if (static_cast<size_t>(line) <= source.lines.size() && matches_glob(pattern, squeezed(source.lines[line - 1])))
      lines.push_back(line);
  }
  return lines;
}

[[noreturn]] void refuse_line_without_code(ProbeTarget& target, const std::set<int>& lines, int line, int first) {
  std::vector<std::string> near;
  const auto next = lines.lower_bound(line);
  if (next != lines.begin()) near.push_back(std::to_string(*std::prev(next) - first));
  if (next != lines.end()) near.push_back(std::to_string(*next - first));
  throw spot_refusal(
      target, near.empty() ? "no code comes from that file"
                           : fmt::format("line {} has no code of its own; try {}", line - first, join(near, " or ")));
}

std::vector<ProbeSpot> line_spots(ProbeTarget& target, const ProbePlace& place) {
  const DebugCode& code = needed_debug_code(target);
  std::vector<ProbeSpot> spots;
  const auto add_line = [&](const std::string& file, int line, const CodePoint* function) {
    for (const CodePoint& point : code.points_of_line(file, line)) {
      const bool is_own = function == nullptr || point.function.declared_line() == function->function.declared_line();
      if (is_own && std::ranges::count(spots, point.address, &ProbeSpot::address) == 0)
        spots.push_back(
            {point.function.name(), point.address, point.address == point.function.first_instruction(), false, point});
    }
  };
  std::optional<CodePoint> function;
  if (!place.function.empty()) {
    const std::vector<CodePoint> starts = written_starts(target, place);
    const auto written_at = [](const CodePoint& start) {
      return fmt::format("{}:{}", base_name(start.function.declared_file()), start.function.declared_line());
    };
    for (const CodePoint& other : starts) {
      if (written_at(other) == written_at(starts.front())) continue;
      throw spot_refusal(target, fmt::format("'{}' is written at {} and at {}; give FILE:LINE", place.function,
                                             written_at(starts.front()), written_at(other)));
    }
    function = starts.front();
  }
  const CodePoint* within = function ? &*function : nullptr;
  const std::string file = function ? std::string(base_name(function->function.declared_file())) : place.file;
  const int first = function ? function->function.declared_line() : 0;
  for (const int line :
       place.line ? std::vector{first + *place.line} : lines_matching(source_of(target, place), place.pattern))
    add_line(file, line, within);
  if (spots.empty() && place.line)
    refuse_line_without_code(target, code.lines_with_code(file, within), first + *place.line, first);
  if (spots.empty()) throw spot_refusal(target, fmt::format("no line with code matches '{}'", place.pattern));
  return spots;
}

std::vector<ProbeSpot> all_spots(ProbeTarget& target, const ProbePlace& place, const SpotOptions& options) {
  if (place.is_static) return target.static_spots(place);
  if (place.line || !place.pattern.empty()) return line_spots(target, place);
  if (!has_wildcards(place.function)) return function_spots(target, place.function, place, options.inlined);

  std::set<std::string> names = target.function_names();
  std::erase_if(names, [&](const std::string& name) { return !matches_glob(place.function, name); });
  if (names.size() > options.most)
    throw spot_refusal(target, fmt::format("'{}' matches {} functions, and the limit is {}", place.function,
                                           names.size(), options.most));
  std::vector<ProbeSpot> spots;
  for (const std::string& name : names)
    std::ranges::move(function_spots(target, name, place, options.inlined), std::back_inserter(spots));
  return spots;
}

}  // namespace

std::vector<ProbeSpot> find_spots(ProbeTarget& target, const ProbePlace& place, const SpotOptions& options) {
  std::vector<ProbeSpot> spots = all_spots(target, place, options);
  if (spots.empty()) refuse_unknown_function(target, place);
  if (spots.size() > options.most)
    throw spot_refusal(target, fmt::format("'{}' is in {} places, and the limit is {}", spots.front().function,
                                           spots.size(), options.most));
  for (ProbeSpot& spot : spots) spot.never_throws = place.never_throws;
  return spots;
}

SourceText source_of(ProbeTarget& target, const ProbePlace& place) {
  const DebugCode& code = needed_debug_code(target);
  SourceText source;
  std::string file = place.file;
  if (place.function.empty()) {
    source.probeable = code.lines_with_code(file, nullptr);
  } else {
    const std::vector<CodePoint> starts = written_starts(target, place);
    file = starts.front().function.declared_file();
    source.function_start = starts.front().function.declared_line();
    source.probeable = code.lines_with_code(file, &starts.front());
    source.probeable.insert(source.function_start);
    source.function_end = *source.probeable.rbegin();
  }
  source.path = code.whole_path(file);
  if (source.path.empty()) throw spot_refusal(target, "no code comes from " + file);
  if (!is_regular_file(source.path)) throw Error::in_file(ErrorKind::NotFound, source.path, "the source is not there");
  const std::string text = read_file(source.path);
  LineReader reader(text);
  for (std::string_view line; reader.next(line);) source.lines.emplace_back(line);
  return source;
}

}  // namespace perfly::capture
