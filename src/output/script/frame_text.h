// The text that follows a frame's address, made once for each frame and copied from then on.
#pragma once

#include <span>
#include <vector>

#include "base/text_buffer.h"
#include "output/script/script.h"
#include "session/stack_builder.h"

namespace perfly::output {

// One for each worker and set of fields.
class FrameText {
 public:
  FrameText(session::FrameTable& frames, ScriptFields fields, const ScriptOptions& options)
      : frames_(frames), fields_(fields), full_source_path_(options.full_source_path) {}

  // The address in sixteen columns, and the place.
  void write_frame(Address address, const session::Frame& frame, TextBuffer& out);
  // A line for each frame.
  void write_stack(std::span<const session::StackFrame> stack, TextBuffer& out);
  // "\n  file.c:12", or the object and the address in it where the line is not known.
  void write_source_line(const session::Frame& frame, bool follows_call, TextBuffer& out);

 private:
  struct Span {
    uint32_t start = 0;  // 0 until the text is made
    uint32_t size = 0;
  };
  // Texts are forgotten beyond this, since addresses that nothing maps can be frames without end.
  static constexpr size_t kMostBytes = 64 << 20;

  Span text_of(const session::Frame& frame, bool follows_call);
  Span make_text(const session::Frame& frame, bool follows_call, size_t slot);

  session::FrameTable& frames_;
  ScriptFields fields_;
  bool full_source_path_;
  std::vector<Span> spans_;
  TextBuffer texts_;
};

}  // namespace perfly::output
