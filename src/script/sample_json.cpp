#include "script/sample_json.h"

#include "format/json_values.h"
#include "samples/data_source.h"
#include "samples/hardware_names.h"
#include "samples/value_text.h"
#include "script/line_start.h"
#include "script/place.h"
#include "script/record_text.h"
#include "script/time_of_day.h"
#include "script/trace_text.h"

namespace perfly::script {
namespace {

format::PlaceKeys place_keys_of(ScriptFields fields) {
  using enum ScriptField;
  return {fields.has(Symbol), fields.has(SymbolOffset), fields.has(Object), fields.has(ObjectOffset)};
}

void write_traced(ScriptFields fields, const itrace::DecodedValues& values, JsonWriter& json) {
  if (fields.has(ScriptField::BranchFlags)) format::write_json_name(json, "flags", flag_words(values.flags));
  if (fields.has(ScriptField::CallIndent)) json.field("depth", values.depth);
  if (!fields.has(ScriptField::Ipc) || values.cycles == 0) return;
  json.key("ipc").begin_object().field("instructions", values.instructions).field("cycles", values.cycles).end_object();
}

}  // namespace

void SampleJson::write_sample(const ScriptLine& line, TextBuffer& out) {
  using enum ScriptField;
  const ScriptFields fields = line.event.fields;
  JsonWriter json(out);
  write_start(line, json);
  if (fields.has(Period)) json.field("period", line.sample.period);
  if (fields.has(Event)) json.field("event", line.item.event->name);
  if (fields.has(Trace) && line.event.printer) write_tracepoint(line, json);
  if (fields.has(Payload)) {
    write_synth_members(json.key("synth").begin_object(), line.item.event->attr, line.sample.raw,
                        line.item.record.order);
    json.end_object();
  }
  if (const itrace::DecodedValues* values = itrace::decoded_values(line.item)) write_traced(fields, *values, json);
  write_memory_fields(line, json);
  if (fields.has(Ip)) write_code(line, json);
  for (const samples::Attribute& attribute : line.event.by_name) {
    if (attribute.name == "stack" && line.event.shows_stack) continue;
    // `type` is that of the record.
    const std::string_view name = attribute.name == "type" ? "sample_type" : std::string_view(attribute.name);
    samples::write_json(json.key(name), attribute, context_.view());
  }
  if (fields.has_any({Branches, BranchSymbols, BranchOffsets})) write_branches(line, json);
  if (fields.has_any({InstructionBytes, InstructionLength, Disassembly})) write_instruction(fields, json);
  if (fields.has(SourceCode))
    line.source_code.number != 0 ? json.field("srccode", line.source_code.text) : json.key("srccode").null();
  json.end_object().end_line();
}

void SampleJson::write_record(const ScriptLine& line, TextBuffer& out) {
  JsonWriter json(out);
  write_start(line, json);
  write_record_members(json.key("fields").begin_object(), line.item.record);
  json.end_object().end_object().end_line();
}

void SampleJson::write_loss(uint64_t count, TextBuffer& out) {
  JsonWriter json(out);
  json.begin_object().field("type", "LOST").key("fields").begin_object().field("count", count);
  json.end_object().end_object().end_line();
}

void SampleJson::write_start(const ScriptLine& line, JsonWriter& json) {
  const ScriptFields fields = line.event.fields;
  json.begin_object().field("type", perfdata::record_type_name(line.item.record.type));
  if (fields.has(ScriptField::Comm)) json.field("comm", *line.item.thread->comm);
  if (fields.has(ScriptField::Pid)) json.field("pid", raw(line.sample.pid));
  if (fields.has(ScriptField::Tid)) json.field("tid", raw(line.sample.tid));
  if (fields.has(ScriptField::Cpu)) json.field("cpu", line.sample.cpu);
  if (fields.has(ScriptField::Misc)) json.field("misc", misc_letters(line.item.record));
  if (fields.has(ScriptField::TimeOfDay)) {
    TextBuffer text;
    append_time_of_day(text, line.event.clock, line.sample.time, true);
    json.field("tod", text.view());
  }
  if (fields.has(ScriptField::Time)) {
    format::write_json_integer(json.key("time"), line.time_is_negative ? -line.time : line.time, line.time_is_negative);
  }
}

void SampleJson::write_tracepoint(const ScriptLine& line, JsonWriter& json) {
  trace_text_.clear();
  context_.write_trace(line, trace_text_);
  format::write_json_fields(json.field("trace", trace_text_.view()), &line.event.printer->format(), line.sample.raw);
}

void SampleJson::write_memory_fields(const ScriptLine& line, JsonWriter& json) {
  using enum ScriptField;
  const ScriptFields fields = line.event.fields;
  const perfdata::Sample& sample = line.sample;
  if (fields.has(Addr)) {
    const bool is_place = line.event.addr_is_location;
    format::write_json_place(json.key("addr").begin_object(), sample.addr,
                             is_place ? context_.view().data_location() : session::Location(),
                             place_keys_of(is_place ? fields : fields.only({})));
    json.end_object();
  }
  if (fields.has(DataSource)) {
    json.key("data_src").begin_object().field("bits", sample.data_source);
    json.field("text", samples::data_source_text(sample.data_source)).end_object();
  }
}

void SampleJson::write_code(const ScriptLine& line, JsonWriter& json) {
  const session::Frame& frame = context_.sampled_frame(line);
  write_frame({{line.sample.ip, line.sample.mode}, &frame}, line.event.fields, json.key("ip"));
  if (!line.event.shows_stack) return;
  json.key("stack").begin_array();
  for (const session::StackFrame& entry : context_.stack()) write_frame(entry, line.event.fields, json);
  json.end_array();
}

void SampleJson::write_frame(const session::StackFrame& entry, ScriptFields fields, JsonWriter& json) {
  format::write_json_place(json.begin_object(), entry.address, location_of(*entry.frame), place_keys_of(fields));
  if (fields.has(ScriptField::SourceLine)) {
    const session::Frame& level = context_.frames().line_level(*entry.frame, entry.follows_call);
    format::write_json_source(json, level.file(), level.line());
  }
  json.field("inlined", entry.frame->is_inlined()).end_object();
}

void SampleJson::write_instruction(ScriptFields fields, JsonWriter& json) {
  const samples::SampledInstruction instruction = context_.instruction(fields.has(ScriptField::Disassembly));
  if (fields.has(ScriptField::InstructionLength))
    instruction.bytes.empty() ? json.key("insnlen").null() : json.field("insnlen", instruction.bytes.size());
  if (fields.has(ScriptField::InstructionBytes)) format::write_json_name(json, "insn", to_hex(instruction.bytes));
  if (fields.has(ScriptField::Disassembly)) format::write_json_name(json, "disasm", instruction.text());
}

void SampleJson::write_branches(const ScriptLine& line, JsonWriter& json) {
  using enum ScriptField;
  ScriptFields fields = line.event.fields.only({Object, ObjectOffset});
  if (line.event.fields.has(BranchSymbols)) fields.add({Symbol, SymbolOffset});
  if (line.event.fields.has(BranchOffsets)) fields.add({Object, ObjectOffset});
  const auto write_end = [&](std::string_view key, Address address) {
    const auto place = fields.empty() ? session::Location() : location_of(context_.branch_frame(line, address));
    format::write_json_place(json.key(key).begin_object(), address, place, place_keys_of(fields));
    json.end_object();
  };
  json.key("brstack").begin_array();
  for (size_t index = 0; index < line.sample.branches.size(); ++index) {
    const perfdata::Branch branch = line.sample.branches[index];
    json.begin_object();
    write_end("from", branch.from);
    write_end("to", branch.to);
    json.field("predicted", branch.predicted).field("mispredicted", branch.mispredicted);
    json.field("in_transaction", branch.in_transaction).field("aborted", branch.aborted).field("cycles", branch.cycles);
    format::write_json_name(json, "type", samples::branch_type_name(branch));
    format::write_json_name(json, "speculation", samples::branch_speculation_name(branch));
    json.end_object();
  }
  json.end_array();
}

}  // namespace perfly::script
