#include "export/sql_attributes.h"

#include <fmt/core.h>

#include "base/text.h"
#include "samples/value_text.h"

namespace perfly::exports {
namespace {

// Those of `samples` and `samples_view` in the schema. A call's arguments may have any name, and must not take these.
constexpr std::string_view kFixedSampleColumns =
    "id event_id thread_id time cpu period ip object_id symbol_id symbol_offset addr addr_object_id addr_symbol_id "
    "addr_symbol_offset stack_id stack_is_cut event comm pid tid object symbol addr_object addr_symbol";

const char* sql_type_of_attribute(const samples::Attribute& attribute) {
  if (attribute.is_single() && attribute.type.is_number()) return "INTEGER";
  return attribute.type.kind == samples::ValueType::Kind::Bytes ? "BLOB" : "TEXT";
}

}  // namespace

SqlAttributes::SqlAttributes(const samples::Query& query) {
  // Every export has these two, and has them first.
  constexpr std::string_view kAlways[] = {"weight", "data_src"};
  const std::span<const samples::Attribute> all = query.attributes().own();
  for (const std::string_view name : kAlways)
    attributes_.push_back(&*std::ranges::find(all, name, &samples::Attribute::name));
  for (const samples::Attribute& attribute : all) {
    const auto records_it = [&](const perfdata::Event& event) { return attribute.is_recorded_by(event); };
    if (!attribute.is_basic && std::ranges::count(kAlways, attribute.name) == 0 &&
        std::ranges::any_of(query.header().events, records_it)) {
      attributes_.push_back(&attribute);
    }
  }
}

std::string SqlAttributes::complete(std::string schema) const {
  std::set<std::string> taken;
  for (const std::string_view name : split(kFixedSampleColumns, ' ')) taken.emplace(name);
  std::string columns, viewed;
  for (const samples::Attribute* attribute : attributes_) {
    const std::string name = unique_sql_name(attribute->name, taken);
    const bool is_address = attribute->is_single() && attribute->type.kind == samples::ValueType::Kind::Address;
    columns += fmt::format(R"(, "{}" {})", name, sql_type_of_attribute(*attribute));
    viewed += is_address
                  ? fmt::format(R"(, CASE WHEN s."{0}" IS NOT NULL THEN printf('0x%x', s."{0}") END AS "{0}")", name)
                  : fmt::format(R"(, s."{}")", name);
  }
  const auto fill = [&schema](std::string_view comment, const std::string& text) {
    schema.replace(schema.find(comment), comment.size(), text);
  };
  fill(" /* attributes */", columns);
  fill(" /* attributes as shown */", viewed);
  return schema;
}

void SqlAttributes::read(samples::SampleView& view, SqlAttributeValues& values) const {
  using Kind = SqlAttributeValues::Cell::Kind;
  using ValueKind = samples::Value::Kind;
  for (const samples::Attribute* attribute : attributes_) {
    SqlAttributeValues::Cell& cell = values.cells.emplace_back();
    if (!attribute->is_in(view)) continue;
    const size_t start = values.texts.size();
    const samples::Value value = attribute->is_single() ? attribute->value(view) : samples::Value();
    if (!attribute->is_single() || value.kind == ValueKind::Array || value.kind == ValueKind::CpuMask) {
      JsonWriter json(values.texts);
      samples::write_json(json, *attribute, view);
    } else if (value.kind == ValueKind::String) {
      values.texts.append(value.text());
    } else if (value.kind == ValueKind::Bytes) {
      values.texts.append(as_text(value.array.bytes));
    } else {
      cell = {value.kind == ValueKind::Invalid ? Kind::Null : Kind::Integer, 0, value.integer};
      continue;
    }
    cell = {value.kind == ValueKind::Bytes ? Kind::Blob : Kind::Text,
            static_cast<uint32_t>(values.texts.size() - start), start};
  }
}

void SqlAttributes::write(const SqlAttributeValues& values, size_t sample, SqlRows& row) const {
  using Cell = SqlAttributeValues::Cell;
  for (const Cell& cell : std::span(values.cells).subspan(sample * attributes_.size(), attributes_.size())) {
    if (cell.kind <= Cell::Kind::Integer) {
      row.integer_if(cell.kind == Cell::Kind::Integer, cell.value);
      continue;
    }
    const std::string_view content = values.texts.view().substr(cell.value, cell.size);
    cell.kind == Cell::Kind::Text ? row.text(content) : row.blob(as_bytes(content));
  }
}

}  // namespace perfly::exports
