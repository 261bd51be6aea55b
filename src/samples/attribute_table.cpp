#include "samples/attribute_table.h"

#include <algorithm>
#include <set>

#include "samples/recorded_attributes.h"
#include "tracepoint/format.h"

namespace perfly::samples {

Attribute attribute_of(const tracepoint::Field& field) {
  using enum ValueType::Kind;
  using tracepoint::FieldKind;
  const auto type = [&]() -> ValueType {
    switch (field.kind) {
      case FieldKind::Pointer:
        return {Address, field.element_size};
      case FieldKind::Characters:
        return {Text};
      case FieldKind::Octets:
        return {Bytes};
      case FieldKind::Array:
        return {Array, field.element_size, field.is_signed};
      case FieldKind::CpuMask:
        return {CpuMask};
      default:
        return {Integer, field.element_size, field.kind == FieldKind::Signed};
    }
  };
  return {.name = field.name, .type = type(), .source = Attribute::Source::Tail, .field = &field};
}

AttributeTable::AttributeTable(const perfdata::Header& header) : header_(header), own_(recorded_attributes(header)) {}

void AttributeTable::declare(const perfdata::Event& event, std::string name, const char* meaning, ValueType type) {
  const auto declared_value = [](SampleView& view, size_t index) {
    const session::MadeSample* made = view.item().made;
    return made != nullptr && index < made->declared.size() ? made->declared[index] : Value();
  };
  const size_t earlier = std::ranges::count(own_, event.index, &Attribute::only_event);
  own_.push_back({.name = std::move(name),
                  .meaning = meaning,
                  .type = type,
                  .source = Attribute::Source::Tail,
                  .get = declared_value,
                  .first_index = earlier,
                  .only_event = event.index});
}

std::optional<Attribute> AttributeTable::find_own(std::string_view name) const {
  // A call's argument may itself be named so, as `sample_rate` is.
  if (name.starts_with(kOwnPrefix) && std::ranges::count(own_, name, &Attribute::name) == 0)
    name.remove_prefix(kOwnPrefix.size());
  const size_t dot = name.find('.');
  const auto whole = std::ranges::find(own_, name.substr(0, dot), &Attribute::name);
  if (whole == own_.end()) return std::nullopt;
  if (dot == std::string_view::npos) return *whole;

  const auto member = std::ranges::find(whole->members, name.substr(dot + 1), &Attribute::name);
  if (member == whole->members.end()) return std::nullopt;
  Attribute part = *whole;
  part.name = name;
  part.type = member->type;
  part.get = member->get;
  part.first_index = member->first_index;
  part.members.clear();
  return part;
}

std::vector<std::optional<Attribute>> AttributeTable::find(std::string_view name,
                                                           std::span<const uint32_t> events) const {
  const std::optional<Attribute> own = find_own(name);
  std::vector<std::optional<Attribute>> by_event(header_.events.size());
  bool is_field = false;
  for (const uint32_t index : events) {
    const tracepoint::Format* format = header_.events[index].format;
    const tracepoint::Field* field = format != nullptr ? format->field(name) : nullptr;
    if (field == nullptr || (own && name.starts_with(kOwnPrefix))) continue;
    by_event[index] = attribute_of(*field);
    is_field = true;
  }
  // A stage may have passed a field on to its own event.
  if (own && own->only_event && std::ranges::count(events, *own->only_event) != 0) by_event[*own->only_event] = own;
  if (is_field) return by_event;
  if (!own) return {};
  for (const uint32_t index : events) by_event[index] = own;
  return by_event;
}

std::vector<std::string> AttributeTable::own_names() const {
  std::vector<std::string> names;
  names.reserve(own_.size());
  for (const Attribute& attribute : own_) names.push_back(attribute.name);
  return names;
}

std::vector<std::string> AttributeTable::field_names(std::span<const uint32_t> events) const {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const uint32_t index : events) {
    if (header_.events[index].format == nullptr) continue;
    for (const tracepoint::Field& field : header_.events[index].format->fields) {
      if (seen.insert(field.name).second) names.push_back(field.name);
    }
  }
  return names;
}

}  // namespace perfly::samples
