#include "output/script/stack_lines.h"

namespace perfly::output {
namespace {

constexpr size_t kFramesAhead = 16;

}  // namespace

void StackLines::add(size_t position, std::span<const session::StackFrame> stack, FrameText& style) {
  frames_.insert(frames_.end(), stack.begin(), stack.end());
  insertions_.push_back({position, frames_.size(), &style});
}

void StackLines::find_texts() {
  spans_.resize(frames_.size() + kFramesAhead);
  size_t index = 0;
  for (const Insertion& insertion : insertions_) {
    for (; index < insertion.end; ++index) {
      if (index + 2 * kFramesAhead < frames_.size()) {
        __builtin_prefetch(frames_[index + 2 * kFramesAhead].frame);
        insertion.style->prefetch(*frames_[index + kFramesAhead].frame);
      }
      spans_[index] = insertion.style->text_of(*frames_[index].frame, frames_[index].follows_call);
    }
  }
}

void StackLines::merge(std::string_view text, TextBuffer& out) {
  find_texts();
  size_t index = 0;
  size_t position = 0;
  for (const Insertion& insertion : insertions_) {
    out.append(text.substr(position, insertion.position - position));
    position = insertion.position;
    for (; index < insertion.end; ++index) {
      insertion.style->prefetch(spans_[index + kFramesAhead]);
      insertion.style->write_line(frames_[index].address, spans_[index], out);
    }
  }
  out.append(text.substr(position));
  insertions_.clear();
  frames_.clear();
}

}  // namespace perfly::output
