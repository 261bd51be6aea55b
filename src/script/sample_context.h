// What a worker of `script` needs to say more of a sample than its numbers: its stack and its tracepoint's text.
#pragma once

#include <span>

#include "samples/instruction_reader.h"
#include "samples/sample_view.h"
#include "script/line.h"

namespace perfly::script {

class SampleContext {
 public:
  SampleContext(session::Session& session, const ScriptOptions& options);
  SampleContext(const SampleContext&) = delete;
  SampleContext& operator=(const SampleContext&) = delete;

  const ScriptOptions& options() const { return options_; }
  // At the sample of the line that is being written.
  samples::SampleView& view() { return view_; }
  session::Resolver& resolver() { return view_.resolver(); }
  session::FrameTable& frames();
  Arch arch() const;

  const session::Frame& sampled_frame(const ScriptLine& line);
  const session::Frame& branch_frame(const ScriptLine& line, Address address);
  std::span<const session::StackFrame> stack();
  samples::SampledInstruction instruction(bool with_text) { return instructions_.read(view_, with_text); }
  void write_trace(const ScriptLine& line, TextBuffer& out);
  void count_invalid_field(const ScriptLine& line);

 private:
  const ScriptOptions& options_;
  samples::SampleView view_;
  tracepoint::PrintContext print_context_;
  samples::InstructionReader instructions_;
};

}  // namespace perfly::script
