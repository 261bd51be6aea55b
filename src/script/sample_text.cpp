#include "script/sample_text.h"

#include "base/text.h"
#include "samples/data_source.h"
#include "samples/hardware_names.h"
#include "samples/value_text.h"
#include "script/call_indent.h"
#include "script/place.h"
#include "script/record_text.h"
#include "script/snippet.h"
#include "script/trace_text.h"
#include "session/session.h"
#include "tracepoint/field_text.h"

namespace perfly::script {
namespace {

// Of the control characters, source code keeps its tabs.
void append_source_code(TextBuffer& out, const SourceCodeLine& line) {
  out.print("|{:<8} ", line.number);
  std::string_view rest = line.text;
  for (size_t tab = 0; (tab = rest.find('\t')) != std::string_view::npos; rest.remove_prefix(tab + 1))
    out.print("{}\t", printable(rest.substr(0, tab)));
  out.print("{}\n", printable(rest));
}

// Zeros for a recorded sample.
const itrace::DecodedValues& trace_values_of(const ScriptLine& line) {
  static constexpr itrace::DecodedValues kNone;
  const itrace::DecodedValues* values = itrace::decoded_values(line.item);
  return values != nullptr ? *values : kNone;
}

}  // namespace

SampleText::SampleText(SampleContext& context) : context_(context), start_(context.options()) {}

void SampleText::begin_batch(size_t data_source_width) {
  data_source_width_ = data_source_width;
  if (branch_lines_) branch_lines_->begin_batch();
  for (auto& [fields, text] : stack_texts_) text.frame_text().forget_if_large();
}

[[gnu::always_inline]] inline void SampleText::write_start(const ScriptLine& line, TextBuffer& out) {
  start_.write(line, out);
  if (line.event.fields.has(ScriptField::Period)) {
    out.decimal(line.sample.period, 10);
    out.append(' ');
  }
  if (line.event.fields.has(ScriptField::Event)) append_in_blocks(out, line.event.label.view());
}

void SampleText::write_repeating_line(const ScriptLine& line, TextBuffer& out) {
  if (!branch_lines_) branch_lines_.emplace();
  const ScriptFields fields = line.event.fields;
  const bool names_source = fields.has(ScriptField::Ip) && fields.has(ScriptField::Symbol);
  const uint16_t flags = trace_values_of(line).flags;
  branch_lines_->write_start(line, out, [&](TextBuffer& text) { write_start(line, text); });
  bool is_new = false;
  const bool is_nameless = branch_lines_->write_rest(line, flags, out, [&](TextBuffer& text) {
    is_new = true;
    if (fields.has(ScriptField::BranchFlags)) append_flags_column(text, flags);
    write_branch_sample(line, text);
    return names_source && line.sample.ip != Address{} && context_.view().frame().symbol() == nullptr;
  });
  if (names_source && !is_new) context_.resolver().note_samples(1, is_nameless);
}

void SampleText::write_sample(const ScriptLine& line, TextBuffer& out) {
  using enum ScriptField;
  // With a jitdump, what an address means depends on the time.
  if (line.event.has_repeating_lines && line.item.thread->space.jit_dump() == nullptr)
    return write_repeating_line(line, out);
  const ScriptFields fields = line.event.fields;
  write_start(line, out);
  if (fields.has(BranchFlags)) append_flags_column(out, trace_values_of(line).flags);
  if (line.event.is_branch_trace) return write_branch_sample(line, out);
  if (fields.has(Trace)) context_.write_trace(line, out);
  if (fields.has(Payload)) append_synth_text(out, line.item.event->attr, line.sample.raw, line.item.record.order);
  if (fields.has_any({Addr, DataSource, Weight, InstructionLatency, RetireLatency, Cgroup}))
    write_memory_fields(line, out);
  if (!line.event.by_name.empty()) write_by_name(line, out);
  if (fields.has(Ip)) write_code(line, fields, out);
  if (fields.has_any({InterruptRegisters, UserRegisters, Branches, BranchSymbols, BranchOffsets, PhysicalAddress,
                      DataPageSize, CodePageSize, InstructionBytes, InstructionLength, Disassembly})) {
    write_hardware_fields(line, out);
  }
  if (fields.has(Ipc)) append_ipc(out, trace_values_of(line));
  out.append('\n');
  if (line.source_code.number != 0) append_source_code(out, line.source_code);
}

void SampleText::write_record(const ScriptLine& line, TextBuffer& out) {
  start_.write(line, out);
  append_record_text(out, line.item.record);
  out.append('\n');
}

void SampleText::write_call_indent(const ScriptLine& line, TextBuffer& out) {
  const ScriptFields fields = line.event.fields;
  if (fields.has(ScriptField::Object) && !fields.has_any({ScriptField::Ip, ScriptField::Addr})) {
    const symbols::Object* object = context_.view().frame().object();
    out.append('(');
    out.left(object != nullptr ? printable(object_label(*object)) : "[unknown]", context_.options().call_object_width);
    out.append(")\t");
  }
  line.call_indent->append_to(out);
}

void SampleText::write_branch_sample(const ScriptLine& line, TextBuffer& out) {
  ScriptFields fields = line.event.fields;
  const bool line_comes_last = fields.has(ScriptField::SourceLine) && !line.event.shows_stack;
  if (line_comes_last) fields.remove({ScriptField::SourceLine});
  if (fields.has(ScriptField::CallIndent)) write_call_indent(line, out);
  write_by_name(line, out);
  if (fields.has(ScriptField::Ip)) write_code(line, fields, out);
  if (fields.has(ScriptField::Addr)) {
    out.append(" => ");
    write_addr(line, out);
  }
  if (fields.has(ScriptField::Ipc)) append_ipc(out, trace_values_of(line));
  if (line_comes_last) frame_text(fields).write_source_line(context_.sampled_frame(line), false, out);
  write_instruction(fields, out);
  out.append('\n');
  if (line.source_code.number != 0) append_source_code(out, line.source_code);
}

void SampleText::write_memory_fields(const ScriptLine& line, TextBuffer& out) {
  const ScriptFields fields = line.event.fields;
  if (fields.has(ScriptField::Addr)) write_addr(line, out);
  if (fields.has(ScriptField::DataSource)) {
    const std::string text = samples::data_source_text(line.sample.data_source);
    data_source_width_ = std::max(data_source_width_, text.size());
    out.hex(line.sample.data_source, 16);
    out.append(' ');
    out.left(text, data_source_width_);
  }
  if (fields.has(ScriptField::Weight)) out.decimal(line.sample.weight, 16);
  if (fields.has(ScriptField::InstructionLatency)) out.decimal(line.sample.instruction_latency, 16);
  if (fields.has(ScriptField::RetireLatency)) out.decimal(line.sample.third_weight, 16);
  if (!fields.has(ScriptField::Cgroup)) return;
  out.append(' ');
  out.append(
      printable(context_.view().session().cgroups().find(line.sample.cgroup, line.item.time).value_or("unknown")));
}

void SampleText::write_by_name(const ScriptLine& line, TextBuffer& out) {
  for (const samples::Attribute& attribute : line.event.by_name) {
    out.print(" {}=", attribute.name);
    samples::append_text(out, attribute, context_.view());
  }
}

void SampleText::write_addr(const ScriptLine& line, TextBuffer& out) {
  // A decoded instruction has no `addr`, but may have taken a branch.
  const bool has_addr = line.item.layout_event().attr.samples(perfdata::sample_bit::kAddr);
  out.hex(raw(has_addr ? line.sample.addr : trace_values_of(line).target), 16);
  if (line.event.addr_is_location && line.event.fields.has_any({ScriptField::Symbol, ScriptField::Object})) {
    append_place(out, context_.view().data_location(), line.event.fields);
  }
}

void SampleText::write_code(const ScriptLine& line, ScriptFields fields, TextBuffer& out) {
  if (line.event.shows_stack) {
    out.append('\n');
    stack_text(fields).write(line.item, context_.view().addresses(), out);
  } else if (fields.has(ScriptField::Ip)) {
    out.append(' ');
    frame_text(fields).write_frame(line.sample.ip, context_.sampled_frame(line), out);
  }
}

void SampleText::write_hardware_fields(const ScriptLine& line, TextBuffer& out) {
  using enum ScriptField;
  const ScriptFields fields = line.event.fields;
  const perfdata::Sample& sample = line.sample;
  if (fields.has(InterruptRegisters)) write_registers(sample.interrupt_registers, out);
  if (fields.has(UserRegisters)) write_registers(sample.user_registers, out);

  const size_t branch_count = fields.has_any({Branches, BranchSymbols, BranchOffsets}) ? sample.branches.size() : 0;
  for (size_t index = 0; index < branch_count; ++index) {
    const perfdata::Branch branch = sample.branches[index];
    if (fields.has(Branches) || !fields.has(BranchSymbols)) out.append(' ');
    write_branch_end(line, branch.from, out);
    write_branch_end(line, branch.to, out);
    out.append(branch.predicted ? "P/" : branch.mispredicted ? "M/" : "-/");
    out.append(branch.in_transaction ? "X/" : "-/");
    out.append(branch.aborted ? "A/" : "-/");
    out.decimal(branch.cycles);
    out.append('/');
    out.append(samples::branch_type_name(branch));
    out.append('/');
    out.append(branch.speculation != 0 ? samples::branch_speculation_name(branch) : "-");
    out.append(' ');
  }

  write_instruction(fields, out);
  if (fields.has(PhysicalAddress)) out.hex(sample.physical_address, 16);
  if (fields.has(DataPageSize)) out.append(" " + samples::page_size_text(sample.data_page_size));
  if (fields.has(CodePageSize)) out.append(" " + samples::page_size_text(sample.code_page_size));
}

void SampleText::write_instruction(ScriptFields fields, TextBuffer& out) {
  using enum ScriptField;
  if (!fields.has_any({InstructionBytes, InstructionLength, Disassembly})) return;
  const samples::SampledInstruction instruction = context_.instruction(fields.has(Disassembly));
  if (fields.has(InstructionLength)) out.print(" ilen: {}", instruction.bytes.size());
  if (instruction.bytes.empty()) return;
  if (fields.has(InstructionBytes)) {
    out.append(" insn: ");
    tracepoint::append_hex_bytes(out, instruction.bytes, " ");
  }
  if (fields.has(Disassembly)) out.print("\t\t{}", instruction.text());
}

void SampleText::write_registers(const perfdata::Registers& registers, TextBuffer& out) {
  if (registers.values.empty()) return;
  out.append(" ABI:");
  out.decimal(raw(registers.abi));
  out.append(' ');
  size_t index = 0;
  for (uint64_t mask = registers.mask; mask != 0; mask &= mask - 1) {
    out.right(samples::register_name(context_.arch(), std::countr_zero(mask)), 5);
    out.append(":0x");
    out.hex(registers.values[index++]);
    out.append(' ');
  }
}

void SampleText::write_branch_end(const ScriptLine& line, Address address, TextBuffer& out) {
  const ScriptFields fields = line.event.fields;
  const bool as_address = fields.has(ScriptField::Branches);
  const bool is_resolved = !as_address || fields.has(ScriptField::Object);
  const session::Location place = is_resolved ? location_of(context_.branch_frame(line, address)) : session::Location{};
  if (!as_address && fields.has(ScriptField::BranchSymbols)) {
    append_symbol(out, place, true);
  } else {
    out.append("0x");
    out.hex(as_address ? raw(address) : raw(place.offset));
  }
  append_object(out, place, fields);
  out.append('/');
}

StackText& SampleText::stack_text(ScriptFields fields) {
  using enum ScriptField;
  fields = fields.only({Symbol, SymbolOffset, Object, ObjectOffset, SourceLine, KernelPath});
  for (auto& [its_fields, text] : stack_texts_) {
    if (its_fields == fields) return text;
  }
  return stack_texts_.emplace_back(fields, StackText(context_.resolver(), fields, context_.options())).second;
}

}  // namespace perfly::script
