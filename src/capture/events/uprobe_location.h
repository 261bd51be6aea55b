// Finds the place in a file that uprobe:FILE:SYMBOL names.
#pragma once

#include <string>
#include <string_view>

namespace perfly::capture {

// `place` is SYMBOL, SYMBOL+OFFSET, or an offset in the file as 0xNNN. Returns "ABSOLUTE_PATH:0xOFFSET".
std::string uprobe_location(const std::string& file, std::string_view place);

}  // namespace perfly::capture
