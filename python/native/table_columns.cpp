#include "native/table_columns.h"

#include "base/text.h"
#include "samples/event_names.h"
#include "tracepoint/cpu_mask.h"
#include "tracepoint/format.h"

namespace perfly::python {
namespace {

using samples::Attribute;
using TypeKind = samples::ValueType::Kind;

ArrowType arrow_type_of(const Attribute& attribute) {
  ArrowType type = ArrowType::integer({}, attribute.type.size, attribute.type.is_signed);
  if (attribute.type.kind == TypeKind::Boolean) type = {.kind = ArrowType::Kind::Boolean};
  if (attribute.type.kind == TypeKind::Text) type = {.kind = ArrowType::Kind::Text};
  if (attribute.type.kind == TypeKind::Bytes) type = {.kind = ArrowType::Kind::Binary};
  if (attribute.type.kind == TypeKind::Array) type = ArrowType::list({}, type);
  if (attribute.type.kind == TypeKind::CpuMask) type = ArrowType::list({}, ArrowType::integer({}, 4, false));
  if (attribute.is_record()) type = {};
  for (const Attribute& member : attribute.members) type.children.push_back(arrow_type_of(member));
  if (attribute.is_list()) type = ArrowType::list({}, type);
  type.name = attribute.name;
  return type;
}

// A column has one type, so characters that are not text are all spelt out.
void add_escaped(Bytes bytes, ArrowBuilder& out) {
  std::string text;
  for (const uint8_t byte : bytes) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '\\';
    text += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  out.add_bytes(text);
}

void add_rare_value(const samples::Value& value, ArrowBuilder& out) {
  using Kind = samples::Value::Kind;
  if (out.kind() == ArrowType::Kind::Boolean) return out.add_boolean(value.integer != 0);
  if (out.kind() == ArrowType::Kind::Text) return add_escaped(value.array.bytes, out);
  if (value.kind == Kind::Bytes) return out.add_bytes(value.text());
  if (value.kind == Kind::CpuMask) {
    for (const uint32_t cpu : cpus_in(value.array)) out.child(0).add_integer(cpu);
  } else {
    for (size_t index = 0; index < value.array.size(); ++index) out.child(0).add_integer(value.array[index]);
  }
  out.end_list();
}

[[gnu::always_inline]] inline void add_value(const samples::Value& value, ArrowBuilder& out) {
  if (value.kind == samples::Value::Kind::Invalid) return out.add_null();
  if (out.kind() == ArrowType::Kind::Integer) return out.add_integer(value.integer);
  value.kind == samples::Value::Kind::String ? out.add_bytes(value.text()) : add_rare_value(value, out);
}

void add_list_or_record(const Attribute& attribute, samples::SampleView& view, ArrowBuilder& out) {
  ArrowBuilder& elements = attribute.is_list() ? out.child(0) : out;
  const size_t size = attribute.size(view);
  if (attribute.is_record()) {
    for (size_t index = 0; const Attribute& member : attribute.members) {
      ArrowBuilder& values = elements.child(index++);
      for (size_t at = 0; at < size; ++at) add_value(member.value(view, at), values);
    }
    elements.end_structs(size);
  } else {
    for (size_t at = 0; at < size; ++at) add_value(attribute.value(view, at), elements);
  }
  if (attribute.is_list()) out.end_list();
}

void add_field(const tracepoint::Field& field, samples::SampleView& view, ArrowBuilder& out) {
  if (const auto number = field.integer(view.values().raw)) return out.add_integer(*number);
  const samples::Value value = field.value(view.values().raw);
  if (value.kind == samples::Value::Kind::Invalid) view.count_invalid_field();
  add_value(value, out);
}

std::vector<std::string> usual_columns(const perfdata::Header& header, const std::vector<uint32_t>& events) {
  using perfdata::Event;
  const auto any = [&](auto holds) {
    return std::ranges::any_of(events, [&](uint32_t index) { return holds(header.events[index]); });
  };
  std::vector<std::string> names = {"time", "cpu", "pid", "tid", "comm", "period"};
  if (events.size() > 1) names.emplace_back("event");
  if (any([](const Event& event) { return !event.is_tracepoint(); }))
    names.insert(names.end(), {"ip", "symbol", "object"});
  if (any([](const Event& event) { return event.attr.samples(perfdata::sample_bit::kAddr); })) {
    names.insert(names.end(), {"addr", "addr_symbol"});
  }
  constexpr uint64_t kStackBits = perfdata::sample_bit::kCallchain | perfdata::sample_bit::kStackUser;
  if (any([](const Event& event) { return event.attr.samples(kStackBits); })) names.emplace_back("stack");
  for (std::string& name : names) {
    if (any([&](const Event& event) { return event.format != nullptr && event.format->field(name) != nullptr; })) {
      name.insert(0, samples::AttributeTable::kOwnPrefix);
    }
  }
  if (events.size() != 1 || header.events[events[0]].format == nullptr) return names;
  for (const tracepoint::Field& field : header.events[events[0]].format->fields) {
    if (!field.is_common() && std::ranges::count(names, field.name) == 0) names.push_back(field.name);
  }
  return names;
}

}  // namespace

TableColumns::TableColumns(const perfdata::Header& recorded, std::shared_ptr<const samples::Query> rehearsal,
                           const std::vector<std::string>& event_names,
                           const std::optional<std::vector<std::string>>& names)
    : rehearsal_(std::move(rehearsal)) {
  const perfdata::Header& header = rehearsal_ ? rehearsal_->header() : recorded;
  const std::vector<uint32_t> events = samples::find_events(header, event_names);
  const samples::AttributeTable attributes = rehearsal_ ? rehearsal_->attributes() : samples::AttributeTable(header);
  for (const std::string& name : names ? *names : usual_columns(header, events)) {
    if (std::ranges::count(type_.children, name, &ArrowType::name) != 0) {
      throw Error(ErrorKind::Usage, fmt::format("the column '{}' is named twice", name));
    }
    // Without events there is nothing to find by event, but the table still has its columns.
    const auto by_event = events.empty() ? std::vector{attributes.find_own(name)} : attributes.find(name, events);
    if (std::ranges::none_of(by_event, [](const auto& attribute) { return attribute.has_value(); })) {
      std::vector<std::string> known = attributes.own_names();
      std::ranges::move(attributes.field_names(events), std::back_inserter(known));
      throw Error(ErrorKind::Usage, fmt::format("there is no column '{}'; there are {}", name, join(known, ", ")));
    }
    add_column(name, by_event);
  }
  if (columns_.empty()) throw Error(ErrorKind::Usage, "a table needs at least one column");
}

void TableColumns::add_column(const std::string& name, const std::vector<std::optional<Attribute>>& by_event) {
  Column& column = columns_.emplace_back();
  std::optional<ArrowType> type;
  for (const std::optional<Attribute>& attribute : by_event) {
    column.fields.push_back(attribute ? attribute->field : nullptr);
    if (!attribute) continue;
    if (type && *type != arrow_type_of(*attribute)) {
      throw Error(ErrorKind::Usage, fmt::format("these events give the field '{}' different types", name));
    }
    if (attribute->is_record() && attribute->members.empty()) {
      throw Error(ErrorKind::Usage,
                  fmt::format("'{}' was not recorded; record with {}", name, attribute->recorded_with));
    }
    type = arrow_type_of(*attribute);
    if (attribute->field == nullptr) column.own = attribute;
  }
  column.is_stack_symbols = column.own && column.own->is_list() && column.own->name == "stack_symbols";
  type_.children.emplace_back(*type).name = name;
}

bool TableColumns::has_lists() const {
  return std::ranges::any_of(columns_, [](const Column& column) { return column.own && column.own->is_list(); });
}

void TableColumns::add_row(samples::SampleView& view, StackNames& stack_names, ArrowBuilder& batch) const {
  const uint32_t event = view.event().index;
  for (size_t index = 0; const Column& column : columns_) {
    ArrowBuilder& out = batch.child(index++);
    if (column.is_stack_symbols) {
      stack_names.add(view, out);
    } else if (column.own) {
      column.own->is_single() ? add_value(column.own->value(view), out) : add_list_or_record(*column.own, view, out);
    } else if (event < column.fields.size() && column.fields[event] != nullptr) {
      add_field(*column.fields[event], view, out);
    } else {
      out.add_null();
    }
  }
  batch.end_structs(1);
}

}  // namespace perfly::python
