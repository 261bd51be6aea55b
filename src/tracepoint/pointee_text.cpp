#include "tracepoint/pointee_text.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "tracepoint/field_text.h"

namespace perfly::tracepoint {
namespace {

bool has_letter(std::string_view form, char letter) { return form.find(letter, 1) != std::string_view::npos; }

bool append_mac(TextBuffer& out, std::string_view form, Bytes bytes) {
  std::array<uint8_t, 6> address{};
  if (bytes.size() < address.size()) return false;
  std::copy_n(bytes.begin(), address.size(), address.begin());
  if (form.substr(1).starts_with('R')) std::ranges::reverse(address);
  append_hex_bytes(out, address, form[0] == 'm' ? "" : form.starts_with("MF") ? "-" : ":");
  return true;
}

bool append_ipv4(TextBuffer& out, std::string_view form, Bytes bytes, ByteOrder order) {
  if (bytes.size() < 4) return false;
  const bool reversed = has_letter(form, 'l') || (has_letter(form, 'h') && order == ByteOrder::Little);
  for (size_t part = 0; part < 4; ++part) {
    if (part != 0) out.append('.');
    out.decimal(bytes[reversed ? 3 - part : part], form[0] == 'i' ? 3 : 0, '0');
  }
  return true;
}

bool append_ipv6(TextBuffer& out, std::string_view form, Bytes bytes) {
  if (bytes.size() < 16) return false;
  if (form[0] == 'I' && has_letter(form, 'c')) {
    char text[INET6_ADDRSTRLEN];
    out.append(std::string_view(inet_ntop(AF_INET6, bytes.data(), text, sizeof text)));
    return true;
  }
  for (size_t at = 0; at < 16; at += 2) {
    if (at != 0 && form[0] == 'I') out.append(':');
    append_hex_bytes(out, bytes.subspan(at, 2), "");
  }
  return true;
}

bool append_socket_address(TextBuffer& out, std::string_view form, Bytes bytes, ByteOrder order) {
  if (bytes.size() < 8) return false;
  const auto family = load<uint16_t>(bytes.data(), order);
  const bool with_port = has_letter(form, 'p');
  if (family == AF_INET) {
    append_ipv4(out, form, bytes.subspan(4), order);
  } else if (family == AF_INET6) {
    if (with_port) out.append('[');
    if (!append_ipv6(out, form, bytes.subspan(8))) return false;
    if (with_port) out.append(']');
  } else {
    out.append("(einval)");
    return true;
  }
  if (with_port) {
    out.append(':');
    out.decimal(load<uint16_t>(bytes.data() + 2, ByteOrder::Big));
  }
  return true;
}

bool append_uuid(TextBuffer& out, std::string_view form, Bytes bytes) {
  constexpr uint8_t kLittleEndianOrder[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
  if (bytes.size() < 16) return false;
  const bool little_endian = has_letter(form, 'l') || has_letter(form, 'L');
  const char* digits = has_letter(form, 'B') || has_letter(form, 'L') ? "0123456789ABCDEF" : "0123456789abcdef";
  for (size_t at = 0; at < 16; ++at) {
    if (at == 4 || at == 6 || at == 8 || at == 10) out.append('-');
    const uint8_t byte = bytes[little_endian ? kLittleEndianOrder[at] : at];
    out.append(digits[byte >> 4]);
    out.append(digits[byte & 15]);
  }
  return true;
}

bool append_hex_dump(TextBuffer& out, std::string_view form, Bytes bytes, int width) {
  constexpr int kKernelLimit = 64;
  const size_t count = width < 0 ? 1 : std::min(width, kKernelLimit);
  if (bytes.size() < count) return false;
  append_hex_bytes(out, bytes.first(count), form == "hC" ? ":" : form == "hD" ? "-" : form == "hN" ? "" : " ");
  return true;
}

}  // namespace

bool is_pointee_form(std::string_view form) {
  if (form.find_first_of("Ii") == 0) return form.find_first_of("46S") == 1;
  return form.find_first_of("MmUh") == 0;
}

bool append_pointee(TextBuffer& out, std::string_view form, Bytes bytes, int width, ByteOrder order) {
  switch (form[0]) {
    case 'M':
    case 'm':
      return append_mac(out, form, bytes);
    case 'U':
      return append_uuid(out, form, bytes);
    case 'h':
      return append_hex_dump(out, form, bytes, width);
    default:
      if (form[1] == '4') return append_ipv4(out, form, bytes, order);
      if (form[1] == '6') return append_ipv6(out, form, bytes);
      return append_socket_address(out, form, bytes, order);
  }
}

}  // namespace perfly::tracepoint
