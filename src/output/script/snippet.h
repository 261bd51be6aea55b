// Pieces of finished text that are copied again and again.
#pragma once

#include <cstring>
#include <string_view>

#include "base/text_buffer.h"

namespace perfly::output {

// For short text, copies of a fixed size are far quicker than memcpy. Both sides must have this much room to spare.
inline constexpr size_t kSnippetBlock = 32;

inline char* copy_in_blocks(char* to, const char* from, size_t size) {
  if (size > 4 * kSnippetBlock) return static_cast<char*>(std::memcpy(to, from, size)) + size;
  size_t done = 0;
  do {
    std::memcpy(to + done, from + done, kSnippetBlock);
    done += kSnippetBlock;
  } while (done < size);
  return to + size;
}

// `text` must be followed by kSnippetBlock readable bytes.
inline void append_in_blocks(TextBuffer& out, std::string_view text) {
  out.commit(copy_in_blocks(out.reserve(text.size() + kSnippetBlock), text.data(), text.size()));
}

}  // namespace perfly::output
