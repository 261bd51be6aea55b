#include "tracepoint/field.h"

#include "base/text.h"

namespace perfly::tracepoint {

bool is_printable_text(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const auto byte = static_cast<uint8_t>(text[at]);
    if (byte >= 0x80) {
      const size_t length = utf8_sequence_length(text.substr(at));
      if (length == 0) return false;
      at += length;
    } else if ((byte >= ' ' && byte != 0x7f) || (byte >= '\t' && byte <= '\r')) {
      ++at;
    } else {
      return false;
    }
  }
  return true;
}

std::optional<Bytes> Field::dynamic_bytes(Bytes raw) const {
  if (placement == Placement::Rest) return raw.subspan(offset);
  const auto location = load<uint32_t>(raw.data() + offset, order);
  const uint64_t start = (location & 0xffff) + (placement == Placement::RelLoc ? uint64_t{offset} + size : 0);
  const uint64_t length = location >> 16;
  if (!fits(start, length, raw.size())) return std::nullopt;
  return raw.subspan(start, length);
}

Value Field::value(Bytes raw) const {
  using Kind = Value::Kind;
  const std::optional<IntegerArray> content = array(raw);
  if (!content) return {};
  switch (kind) {
    case FieldKind::Signed:
      return {Kind::Signed, (*content)[0], {}};
    case FieldKind::Unsigned:
      return {Kind::Unsigned, (*content)[0], {}};
    case FieldKind::Pointer:
      return {Kind::Pointer, (*content)[0], {}};
    case FieldKind::Characters:
      if (const std::string_view string = until_nul(content->bytes); is_printable_text(string)) {
        return {Kind::String, 0, {.bytes = as_bytes(string)}};
      }
      [[fallthrough]];
    case FieldKind::Octets:
      return {Kind::Bytes, 0, {.bytes = content->bytes}};
    case FieldKind::Array:
      return {Kind::Array, 0, *content};
    case FieldKind::CpuMask:
      return {Kind::CpuMask, 0, *content};
  }
  return {};
}

}  // namespace perfly::tracepoint
