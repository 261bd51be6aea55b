#include "record/reused_addresses.h"

#include "base/text.h"
#include "perfdata/extension_encoder.h"
#include "symbols/text_file.h"

namespace perfly::record {
namespace {

constexpr const char* kLanguageOfMaps = "jit";

// Nothing unless it is "START SIZE NAME".
std::optional<perfdata::NamedCode::Range> range_of_line(std::string_view line) {
  std::string_view name = trim(line);
  const std::optional<uint64_t> start = symbols::take_hex_field(name);
  const uint64_t size = start ? symbols::take_hex_field(name).value_or(0) : 0;
  if (!start || size == 0 || size > UINT32_MAX || *start + size <= *start) return std::nullopt;
  return perfdata::NamedCode::Range{Address{*start}, static_cast<uint32_t>(size), {{name}}};
}

}  // namespace

std::string encode_lines_as_named_code(std::string_view lines, Pid pid, uint64_t since) {
  perfdata::NamedCode code{kLanguageOfMaps};
  LineReader reader(lines);
  for (std::string_view line; reader.next(line);) {
    if (auto range = range_of_line(line)) code.ranges.push_back(std::move(*range));
  }
  return perfdata::encode_named_code(pid, since, code);
}

bool ReusedAddresses::add(uint64_t start, Line line) {
  auto old = lines_.lower_bound(start);
  if (old != lines_.begin() && std::prev(old)->second.end > start) --old;
  while (old != lines_.end() && old->first < line.end) {
    const auto [old_start, old_line] = *old;
    const bool is_repeated = old_start == start && old_line.end == line.end && old_line.name_hash == line.name_hash;
    if (is_repeated) return old_line.was_taken_out;
    // What was taken out hides the map, so whatever replaces it must be too.
    line.was_taken_out = line.was_taken_out || old_line.was_taken_out || old_line.since < line.since;
    old = lines_.erase(old);
    if (old_start < start) lines_.emplace(old_start, old_line).first->second.end = start;
    if (old_line.end > line.end) old = lines_.emplace(line.end, old_line).first;
  }
  lines_.emplace(start, line);
  return line.was_taken_out;
}

std::string ReusedAddresses::filter(std::string_view text, Pid pid, uint64_t since, std::string& records) {
  std::string kept;
  perfdata::NamedCode replacements{kLanguageOfMaps};
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    // A line that arrives in two parts stays as it is.
    const bool is_whole = !std::exchange(is_within_line_, !line.ends_with('\n')) && line.ends_with('\n');
    auto range = is_whole ? range_of_line(line) : std::nullopt;
    if (range && add(raw(range->start), {raw(range->start) + range->size, since,
                                         std::hash<std::string_view>()(range->frames[0].function), false})) {
      replacements.ranges.push_back(std::move(*range));
    } else {
      kept += line;
    }
  }
  records += perfdata::encode_named_code(pid, since, replacements);
  return kept;
}

}  // namespace perfly::record
