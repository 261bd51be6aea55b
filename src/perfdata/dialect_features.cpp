#include "perfdata/dialect_features.h"

#include <protozero/pbf_reader.hpp>

#include "base/error.h"
#include "perfdata/features.h"

namespace perfly::perfdata {
namespace {

using TableKind = EmbeddedTable::Kind;

TableKind simpleperf_table_kind(uint32_t number) {
  return number <= raw(TableKind::Dex) ? static_cast<TableKind>(number) : TableKind::Other;
}

EmbeddedTable read_simpleperf_table(Cursor body) {
  EmbeddedTable table{std::string(body.c_string()), simpleperf_table_kind(body.u32()), body.u64()};
  for (size_t count = body.checked_count(body.u32(), 13); count > 0; --count) {
    table.symbols.push_back({body.u64(), body.u32(), std::string(body.c_string())});
  }
  const bool has_offset = table.kind == TableKind::Elf || table.kind == TableKind::Module;
  if (has_offset && body.remaining() >= 8) table.base_file_offset = body.u64();
  return table;
}

constexpr uint32_t varint_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}
constexpr uint32_t bytes_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

EmbeddedTable::Symbol read_protobuf_symbol(protozero::pbf_reader message) {
  EmbeddedTable::Symbol symbol{};
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint_field(1):
        symbol.address = message.get_uint64();
        break;
      case varint_field(2):
        symbol.size = message.get_uint32();
        break;
      case bytes_field(3):
        symbol.name = message.get_string();
        break;
      default:
        message.skip();
    }
  }
  return symbol;
}

EmbeddedTable read_protobuf_table(std::string_view bytes) try {
  EmbeddedTable table{.kind = TableKind::Kernel};  // protobuf leaves zeros out
  for (protozero::pbf_reader message(bytes.data(), bytes.size()); message.next();) {
    switch (message.tag_and_type()) {
      case bytes_field(1):
        table.path = message.get_string();
        break;
      case varint_field(2):
        table.kind = simpleperf_table_kind(message.get_uint32());
        break;
      case varint_field(3):
        table.base_address = message.get_uint64();
        break;
      case bytes_field(4):
        table.symbols.push_back(read_protobuf_symbol(message.get_message()));
        break;
      case bytes_field(6):    // an ELF file's details
      case bytes_field(7): {  // a module's
        protozero::pbf_reader details = message.get_message();
        table.base_file_offset = details.next(1, protozero::pbf_wire_type::varint) ? details.get_uint64() : 0;
        break;
      }
      default:
        message.skip();
    }
  }
  return table;
} catch (const protozero::exception& error) {
  throw Error(ErrorKind::Format, error.what());
}

void read_hiperf_table(Cursor& body, Header& header) {
  constexpr TableKind kKinds[] = {TableKind::Kernel, TableKind::Module};
  EmbeddedTable table{read_header_string(body)};
  const uint32_t kind = body.u32();
  table.kind = kind < std::size(kKinds) ? kKinds[kind] : TableKind::Elf;
  table.base_address = body.u64();
  table.base_file_offset = body.u64();
  const std::string hex_id = read_header_string(body);
  for (size_t count = body.checked_count(body.u32(), 16); count > 0; --count) {
    table.symbols.push_back({body.u64(), body.u32(), read_header_string(body)});
  }

  std::vector<uint8_t> id;
  for (size_t at = 0; at + 2 <= hex_id.size(); at += 2)
    id.push_back(parse_unsigned(hex_id.substr(at, 2), 16).value_or(0));
  const CpuMode mode = table.kind == TableKind::Elf ? CpuMode::User : CpuMode::Kernel;
  if (!id.empty()) header.build_ids.push_back({table.path, BuildId(id), Pid::None, mode});
  header.embedded_tables.push_back(std::move(table));
}

}  // namespace

void parse_dialect_feature(Feature feature, Cursor body, Header& header) {
  switch (feature) {
    case Feature::SimpleperfFiles:
      while (!body.at_end()) header.embedded_tables.push_back(read_simpleperf_table(body.section(body.u32())));
      break;
    case Feature::SimpleperfFiles2:
      while (!body.at_end()) header.embedded_tables.push_back(read_protobuf_table(as_text(body.take(body.u32()))));
      break;
    case Feature::SimpleperfMetaInfo:
      while (!body.at_end()) {
        const std::string key(body.c_string());
        if (key.empty()) break;
        header.meta_info[key] = body.c_string();
      }
      break;
    case Feature::HiperfFiles:
      for (uint32_t count = body.u32(); count > 0; --count) read_hiperf_table(body, header);
      break;
    default:
      break;
  }
}

}  // namespace perfly::perfdata
