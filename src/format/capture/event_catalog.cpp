#include "format/capture/event_catalog.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "base/types.h"

namespace perfly::format {
namespace {

std::string_view catalog_kind_name(capture::EventKind kind) {
  constexpr std::string_view kNames[] = {
      "Hardware event", "Software event",   "Tool event", "Hardware cache event", "Kernel PMU event",
      "Vendor event",   "Tracepoint event", "Metric",     "Metric group",         "SDT event"};
  return kNames[raw(kind)];
}

void write_catalog_line(TextBuffer& out, std::string_view name, std::string_view kind) {
  out.print("  {:<50} [{}]\n", printable(name), kind);
}

void write_catalog_paragraph(TextBuffer& out, std::string_view text) {
  constexpr size_t kIndent = 7, kWidth = 100;
  if (text.empty()) return;
  const std::string bracketed = fmt::format("[{}]", printable(text));
  size_t column = kIndent;
  out.fill(' ', kIndent);
  for (const std::string_view word : split(bracketed, ' ')) {
    if (column > kIndent && column + word.size() >= kWidth) {
      out.append('\n');
      out.fill(' ', column = kIndent);
    }
    if (word.data() != bracketed.data()) out.append(' ');
    out.append(word);
    column += word.size() + 1;
  }
  out.append('\n');
}

std::string catalog_heading_of(const capture::CatalogEntry& entry) {
  if (entry.kind == capture::EventKind::Metric) return "Metrics";
  if (entry.kind == capture::EventKind::MetricGroup) return "Metric Groups";
  return entry.kind == capture::EventKind::Vendor ? entry.topic : "";
}

void write_described_entry(TextBuffer& out, const capture::CatalogEntry& entry, const CatalogStyle& style) {
  const bool names_pmu = !entry.pmu.empty() && entry.pmu != "cpu" && entry.kind != capture::EventKind::MetricGroup;
  out.print("  {}\n", printable(entry.name));
  if (style.with_descriptions) {
    const bool is_long = style.with_long_descriptions && !entry.long_description.empty();
    std::string text = is_long ? entry.long_description : entry.description;
    if (names_pmu) text += fmt::format("{} Unit: {}", text.ends_with('.') ? "" : ".", entry.pmu);
    write_catalog_paragraph(out, entry.members.empty() ? text : join(entry.members, ", "));
  }
  if (!style.with_details) return;
  if (entry.kind == capture::EventKind::Vendor) {
    out.print("        {}\n", printable(entry.encoding));
  } else {
    write_catalog_paragraph(out, entry.encoding);
    write_catalog_paragraph(out, entry.threshold);
  }
}

void write_metric_members(JsonWriter& json, const capture::CatalogEntry& entry) {
  if (entry.kind == capture::EventKind::MetricGroup) {
    json.field("MetricGroup", entry.name).key("Metrics").begin_array();
    for (const std::string& member : entry.members) json.value(member);
    json.end_array();
    return;
  }
  json.field("MetricGroup", join(entry.groups, ";"))
      .field("MetricName", entry.name)
      .field("MetricExpr", entry.encoding);
  if (!entry.threshold.empty()) json.field("MetricThreshold", entry.threshold);
  if (!entry.unit.empty()) json.field("ScaleUnit", entry.unit);
  if (!entry.pmu.empty()) json.field("Unit", entry.pmu);
}

void write_event_members(JsonWriter& json, const capture::CatalogEntry& entry) {
  json.field("EventName", entry.name);
  if (!entry.alias.empty()) json.field("EventAlias", entry.alias);
  json.field("EventType", catalog_kind_name(entry.kind));
  if (!entry.pmu.empty()) json.field("Unit", entry.pmu).field("Encoding", entry.encoding);
  if (!entry.unit.empty()) json.field("CountUnit", entry.unit);
  if (!entry.topic.empty()) json.field("Topic", entry.topic);
  if (entry.is_deprecated) json.field("Deprecated", "1");
  if (entry.fields.empty()) return;
  json.key("Fields").begin_array();
  for (const std::string& field : entry.fields) json.value(field);
  json.end_array();
}

}  // namespace

void write_catalog_text(TextBuffer& out, std::span<const capture::CatalogEntry> entries, const CatalogStyle& style) {
  std::string last_heading;
  for (const capture::CatalogEntry& entry : entries) {
    const std::string heading = catalog_heading_of(entry);
    if (std::exchange(last_heading, heading) != heading)
      out.append(heading.empty() ? "\n" : fmt::format("\n{}:\n", printable(heading)));
    if (!heading.empty()) {
      write_described_entry(out, entry, style);
      continue;
    }
    write_catalog_line(out, entry.alias.empty() ? entry.name : entry.name + " OR " + entry.alias,
                       catalog_kind_name(entry.kind));
    if (!style.with_details) continue;
    if (!entry.encoding.empty()) out.print("      {}\n", printable(entry.encoding));
    for (const std::string& field : entry.fields) out.print("      {}\n", printable(field));
  }
  if (!last_heading.empty()) out.append('\n');
}

void write_catalog_forms(TextBuffer& out) {
  write_catalog_line(out, "rNNN", "Raw event descriptor");
  write_catalog_line(out, "PMU/TERM=VALUE,.../", "Raw event descriptor");
  write_catalog_line(out, "mem:ADDRESS[/LENGTH][:ACCESS]", "Hardware breakpoint");
  write_catalog_line(out, "kprobe:FUNCTION", "Kernel probe");
  write_catalog_line(out, "uprobe:FILE:SYMBOL", "User-space probe");
}

void write_catalog_json(TextBuffer& out, std::span<const capture::CatalogEntry> entries) {
  JsonWriter json(out);
  json.begin_array();
  for (const capture::CatalogEntry& entry : entries) {
    json.begin_object();
    const bool is_metric = entry.kind == capture::EventKind::Metric || entry.kind == capture::EventKind::MetricGroup;
    (is_metric ? write_metric_members : write_event_members)(json, entry);
    if (!entry.description.empty()) json.field("BriefDescription", entry.description);
    if (!entry.long_description.empty()) json.field("PublicDescription", entry.long_description);
    json.end_object();
  }
  json.end_array().end_line();
}

}  // namespace perfly::format
