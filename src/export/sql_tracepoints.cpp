#include "export/sql_tracepoints.h"

#include <set>

#include "samples/value_text.h"

namespace perfly::exports {
namespace {

const char* sql_type_of(const tracepoint::Field& field) {
  if (field.is_integer()) return "INTEGER";
  return field.kind == tracepoint::FieldKind::Octets ? "BLOB" : "TEXT";
}

}  // namespace

SqlTracepoints::SqlTracepoints(SqlDatabase& database, const perfdata::Header& header)
    : by_event_(header.events.size()) {
  std::set<std::string> table_names;
  for (const perfdata::Event& event : header.events) {
    if (event.format == nullptr || !event.attr.samples(perfdata::sample_bit::kRaw)) continue;
    const auto same = std::ranges::find(tables_, event.format, &Table::format);
    if (same != tables_.end()) {
      by_event_[event.index] = &*same;
      continue;
    }
    const std::string name = unique_sql_name("tp_" + event.format->full_name(), table_names);
    std::string sql = "CREATE TABLE " + name + " (sample_id INTEGER PRIMARY KEY REFERENCES samples";
    std::set<std::string> column_names{"sample_id"};
    std::vector<const tracepoint::Field*> fields;
    for (const tracepoint::Field& field : event.format->fields) {
      if (field.is_common()) continue;
      sql += ", \"" + unique_sql_name(field.name, column_names) + "\" " + sql_type_of(field);
      fields.push_back(&field);
    }
    database.execute(sql + ')');
    by_event_[event.index] = &tables_.emplace_back(Table{event.format, name, {database, name}, std::move(fields)});
  }
}

std::string_view SqlTracepoints::table_name(const perfdata::Event& event) const {
  return by_event_[event.index] != nullptr ? by_event_[event.index]->name : std::string_view();
}

bool SqlTracepoints::add(const perfdata::Event& event, uint64_t sample_id, Bytes raw) {
  using Kind = tracepoint::Value::Kind;
  Table* table = by_event_[event.index];
  if (table == nullptr) return true;
  SqlRows& row = table->rows.integer(sample_id);
  bool valid = true;
  for (const tracepoint::Field* field : table->fields) {
    const tracepoint::Value value = field->value(raw);
    if (value.kind == Kind::Invalid) {
      row.null();
      valid = false;
    } else if (field->is_integer()) {
      row.integer(value.integer);
    } else if (value.kind == Kind::String) {
      row.text(value.text());
    } else if (value.kind == Kind::Bytes) {
      row.blob(value.array.bytes);
    } else {
      text_.clear();
      JsonWriter json(text_);
      samples::write_json(json, value);
      row.text(text_.view());
    }
  }
  return valid;
}

void SqlTracepoints::finish() {
  for (Table& table : tables_) table.rows.finish();
}

}  // namespace perfly::exports
