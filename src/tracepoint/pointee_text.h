// The kernel's %p forms that print what the pointer points to: MAC, IP and socket addresses, UUIDs and hex dumps.
#pragma once

#include <string_view>

#include "base/bytes.h"
#include "base/text_buffer.h"

namespace perfly::tracepoint {

// `form` is the letters after %p.
bool is_pointee_form(std::string_view form);
// Returns false if there are too few bytes. `width` is the conversion's, which for %ph is the number of bytes.
bool append_pointee(TextBuffer& out, std::string_view form, Bytes bytes, int width, ByteOrder order);

}  // namespace perfly::tracepoint
