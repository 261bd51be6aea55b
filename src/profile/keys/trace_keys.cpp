#include "profile/keys/trace_keys.h"

#include <algorithm>
#include <set>

#include "samples/event_names.h"
#include "samples/query.h"
#include "session/kernel_symbol.h"
#include "tracepoint/field_text.h"
#include "tracepoint/printer.h"

namespace perfly::profile {
namespace {

class TraceTexts {
 public:
  TraceTexts(const perfdata::Header& header, bool raw)
      : tracing_(header.tracing.get()), printers_(header.events.size()), is_raw_(raw) {
    for (const perfdata::Event& event : header.events) {
      if (event.format != nullptr) printers_[event.index].emplace(*event.format);
    }
  }

  // False if the event is no tracepoint.
  bool print(const KeyInput& in, TextBuffer& out) const {
    const std::optional<tracepoint::Printer>& printer = printers_[in.view.event().index];
    if (!printer) return false;
    const auto kernel_symbol = [&in](uint64_t address) {
      return find_kernel_symbol(in.view.resolver(), in.view.item(), address);
    };
    const Bytes raw = in.view.values().raw;
    if (!(is_raw_ ? tracepoint::append_fields(out, printer->format(), raw)
                  : printer->print(raw, {tracing_, kernel_symbol}, out))) {
      in.view.count_invalid_field();
    }
    return true;
  }

 private:
  const tracepoint::TracingData* tracing_;
  std::vector<std::optional<tracepoint::Printer>> printers_;
  bool is_raw_;
};

SortKey whole_trace_key(const std::shared_ptr<const TraceTexts>& texts) {
  const auto word = [texts](const KeyInput& in) {
    TextBuffer text;
    return in.intern(texts->print(in, text) ? text.view() : "N/A");
  };
  return {"trace", "Trace output", SortKey::Source::SampleTail, word, interned_cell};
}

// As in perf, a number is shown as the print format shows it, if that has "NAME=…": prev_state as S, not as 1.
std::optional<std::string_view> printed_field(std::string_view text, std::string_view name) {
  for (const std::string_view part : split(text, ' ')) {
    if (part.starts_with(name) && part.substr(name.size()).starts_with('=')) return part.substr(name.size() + 1);
  }
  return std::nullopt;
}

// `fields` has, for each event, the field of this name or null.
SortKey field_key(std::string name, const std::vector<const tracepoint::Field*>& fields,
                  const std::shared_ptr<const TraceTexts>& texts) {
  const tracepoint::Field& first = **std::ranges::find_if(fields, [](const auto* field) { return field != nullptr; });
  SortKey key{std::move(name), first.name, SortKey::Source::SampleTail};
  key.word = [fields, texts](const KeyInput& in) {
    const tracepoint::Field* field = fields[in.view.event().index];
    if (field == nullptr) return in.intern("");
    TextBuffer text;
    if (field->is_integer() && texts->print(in, text)) {
      if (const auto printed = printed_field(text.view(), field->name)) return in.intern(*printed);
    }
    text.clear();
    tracepoint::append_value(text, field->value(in.view.values().raw));
    return in.intern(text.view());
  };
  key.describe = [is_integer = first.is_integer()](uint64_t word) {
    Cell cell = interned_cell(word);
    if (is_integer) cell.number = parse_signed(cell.text);
    return cell;
  };
  key.least_width = first.is_integer() ? 2 * first.size + 2 : first.size;
  key.right_aligned = true;
  key.applies_to = [fields](const perfdata::Event& event) { return fields[event.index] != nullptr; };
  return key;
}

// The tracepoints that the EVENT of EVENT.FIELD means. Beside what --event takes, perf has %NUMBER and any part of a
// name.
std::vector<uint32_t> tracepoints_named(const perfdata::Header& header, std::string_view name) {
  std::vector<uint32_t> found = samples::match_events(header, name);
  std::erase_if(found, [&header](uint32_t index) { return header.events[index].format == nullptr; });
  if (!found.empty()) return found;
  for (const perfdata::Event& event : header.events) {
    const bool is_named = name.starts_with('%') ? parse_unsigned(name.substr(1)) == event.index + 1
                                                : event.name.find(name) != std::string::npos;
    if (is_named && event.format != nullptr) found.push_back(event.index);
  }
  return found;
}

}  // namespace

std::vector<std::string> trace_key_names(const perfdata::Header& header) {
  std::vector<std::string> names{"trace", "trace_fields"};
  std::set<std::string_view> seen;
  for (const perfdata::Event& event : header.events) {
    if (event.format == nullptr) continue;
    for (const tracepoint::Field& field : event.format->fields) {
      if (!field.is_common() && seen.insert(field.name).second) names.push_back(field.name);
    }
  }
  return names;
}

std::vector<SortKey> find_trace_keys(std::string_view name, samples::Query& query, bool raw) {
  const perfdata::Header& header = query.header();
  const auto texts = std::make_shared<const TraceTexts>(header, raw);
  if (name == "trace") return {whole_trace_key(texts)};

  const size_t dot = name.rfind('.');
  const std::string_view event_part = dot == std::string_view::npos ? "" : name.substr(0, dot);
  std::vector<std::string> wanted{std::string(name.substr(dot + 1))};
  if (name == "trace_fields" || wanted[0] == "*") wanted = trace_key_names(header);

  const std::vector<uint32_t> events = tracepoints_named(header, event_part);
  std::vector<SortKey> keys;
  for (const std::string& field_name : wanted) {
    std::vector<const tracepoint::Field*> fields(header.events.size());
    for (const uint32_t index : events) fields[index] = header.events[index].format->field(field_name);
    if (std::ranges::count(fields, nullptr) == std::ssize(fields)) continue;
    // The dot keeps a field apart from the key of its name: `pid` is the sample's and `.pid` the field.
    const bool needs_dot = !event_part.empty() || field_name == "pid" || field_name == "comm" || field_name == "cpu" ||
                           field_name == "tid" || field_name == "tgid" || field_name == "time" ||
                           field_name == "cycles";
    keys.push_back(field_key(needs_dot ? std::string(event_part) + "." + field_name : field_name, fields, texts));
  }
  return keys;
}

}  // namespace perfly::profile
