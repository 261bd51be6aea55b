// Formatters for socket addresses, messages and options.
#include <arpa/inet.h>

#include "syscalls/decode/formatters.h"
#include "syscalls/kernel_constants.h"

namespace perfly::syscalls {
namespace {

struct SocketAddress {
  uint16_t family = 0;
  std::optional<uint16_t> port;     // set for whole internet addresses
  std::optional<std::string> name;  // the host, or a path
  Bytes rest;                       // what follows the family
};

// The caller has checked that there is room for the family.
SocketAddress parse_socket_address(Bytes bytes, Abi abi) {
  SocketAddress address{.family = load<uint16_t>(bytes.data(), byte_order(abi)), .rest = bytes.subspan(2)};
  const bool is_inet = address.family == kernel::kFamilyInet && bytes.size() >= 8;
  const bool is_inet6 = address.family == kernel::kFamilyInet6 && bytes.size() >= 24;
  if (is_inet || is_inet6) {
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(is_inet ? AF_INET : AF_INET6, bytes.data() + (is_inet ? 4 : 8), host, sizeof host);
    address.port = load<uint16_t>(bytes.data() + 2, ByteOrder::Big);
    address.name = host;
  } else if (address.family == kernel::kFamilyUnix && !address.rest.empty()) {
    const bool is_abstract = address.rest[0] == 0;
    address.name =
        is_abstract ? '@' + std::string(as_text(address.rest.subspan(1))) : std::string(until_nul(address.rest));
  }
  return address;
}

Value socket_address_value(Decoding& call, Bytes bytes) {
  const SocketAddress address = parse_socket_address(bytes, call.abi());
  Member members[3] = {{"family", call.as("family", address.family)}};
  size_t count = 1;
  if (address.port) members[count++] = {"port", Value::of(Value::Kind::Unsigned, *address.port)};
  if (address.name) {
    const size_t start = call.scratch().size();
    call.scratch().append(*address.name);
    members[count++] = {address.port ? "addr" : "path", Value::of(Value::Kind::String, 0, call.keep(start))};
  } else if (address.family == kernel::kFamilyNetlink && bytes.size() >= 12) {
    members[count++] = {"pid", Value::of(Value::Kind::Unsigned, call.load_number(bytes.subspan(4, 4)))};
    members[count++] = {"groups", Value::of(Value::Kind::Hex, call.load_number(bytes.subspan(8, 4)))};
  } else if (!address.rest.empty()) {
    members[count++] = {"data", Value::of(Value::Kind::String, 0, as_text(address.rest))};
  }
  return call.aggregate(Value::Kind::Structure, {members, count});
}

}  // namespace

std::string endpoint_text(Bytes bytes, Abi abi) {
  if (bytes.size() < 2) return {};
  const SocketAddress address = parse_socket_address(bytes, abi);
  if (!address.port) return address.name.value_or("");
  const std::string host = address.family == kernel::kFamilyInet6 ? '[' + *address.name + ']' : *address.name;
  return host + ':' + std::to_string(*address.port);
}

Value format_socket_address(Decoding& call, const Operand& operand) {
  const std::optional<Note> note = call.pointee(operand);
  return note && note->data.size() >= 2 ? socket_address_value(call, note->data) : bare_pointer(operand, note);
}

Value format_message(Decoding& call, const Operand& operand) {
  // The address, if the message has one, is its first note.
  const std::optional<Note> first = call.pointee(operand);
  if (!first || first->has(kNoteUnreadable)) return bare_pointer(operand, first);
  Member members[2];
  size_t count = 0;
  if (first->has(kNoteAddress) && first->data.size() >= 2) {
    members[count++] = {"msg_name", socket_address_value(call, first->data)};
  }
  members[count++] = {"msg_iov", string_list(call, operand)};
  return call.aggregate(Value::Kind::Structure, {members, count});
}

// Nearly every option is an int.
Value format_option_value(Decoding& call, const Operand& operand) {
  const std::optional<Note> note = call.pointee(operand);
  if (!note || note->data.size() != sizeof(int32_t)) return format_bytes(call, operand);
  const Member number{.value = call.as("int", call.load_number(note->data))};
  return call.aggregate(Value::Kind::List, {&number, 1});
}

// The program passes it in network byte order.
Value format_packet_protocol(Decoding& call, const Operand& operand) {
  const auto protocol = static_cast<uint16_t>(operand.number);
  Value value = call.as("ethernet_protocol", byte_order(call.abi()) == ByteOrder::Big ? protocol : byte_swap(protocol));
  value.number = operand.number;
  return value;
}

}  // namespace perfly::syscalls
