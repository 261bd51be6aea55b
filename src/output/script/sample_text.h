// A sample as perf script prints it.
#pragma once

#include <deque>
#include <utility>

#include "output/script/line_start.h"
#include "output/script/sample_context.h"
#include "output/script/stack_lines.h"

namespace perfly::output {

// One for each worker.
class SampleText {
 public:
  explicit SampleText(SampleContext& context) : context_(context), start_(context.options()) {}

  // perf pads each data source to the widest one before it, which a worker cannot know by itself.
  void begin_batch(size_t data_source_width);
  // The writers below leave the lines of stacks out. This appends their `text` to `out` with those put in.
  void add_stacks(std::string_view text, TextBuffer& out) { stack_lines_.merge(text, out); }

  void write_sample(const ScriptLine& line, TextBuffer& out);
  // A COMM, FORK, EXIT, MMAP, SWITCH or LOST record.
  void write_record(const ScriptLine& line, TextBuffer& out);

 private:
  void write_branch_sample(const ScriptLine& line, TextBuffer& out);
  void write_memory_fields(const ScriptLine& line, TextBuffer& out);
  void write_addr(const ScriptLine& line, TextBuffer& out);
  void write_code(const ScriptLine& line, ScriptFields fields, TextBuffer& out);
  void write_hardware_fields(const ScriptLine& line, TextBuffer& out);
  void write_registers(const perfdata::Registers& registers, TextBuffer& out);
  void write_branch_end(const ScriptLine& line, Address address, TextBuffer& out);
  FrameText& frame_text(ScriptFields fields);

  SampleContext& context_;
  LineStart start_;
  StackLines stack_lines_;
  std::deque<std::pair<ScriptFields, FrameText>> frame_texts_;
  size_t data_source_width_ = 0;
};

}  // namespace perfly::output
