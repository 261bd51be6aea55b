// Adds the lines of stacks to a batch's other text, all at once. Finding a frame's text takes three loads that often
// miss the cache; in one list of many stacks they can be started early and overlap.
#pragma once

#include <vector>

#include "output/script/frame_text.h"

namespace perfly::output {

class StackLines {
 public:
  // The stack belongs at `position` of the text that `merge` will be given.
  void add(size_t position, std::span<const session::StackFrame> stack, FrameText& style);
  // Appends `text` to `out` with the stacks in their places, and forgets them.
  void merge(std::string_view text, TextBuffer& out);

 private:
  struct Insertion {
    size_t position;
    size_t end;  // in `frames_`
    FrameText* style;
  };

  void find_texts();

  std::vector<Insertion> insertions_;
  std::vector<session::StackFrame> frames_;
  std::vector<FrameText::Span> spans_;
};

}  // namespace perfly::output
