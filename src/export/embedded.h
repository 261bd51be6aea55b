// Files that the build puts into the program; src/export/CMakeLists.txt names their sources.
#pragma once

#include <string_view>

namespace perfly::exports::embedded {

std::string_view sqlite_schema();
std::string_view flamegraph_script();
std::string_view flamegraph_style();
std::string_view view_page();
std::string_view view_script();
std::string_view view_style();

}  // namespace perfly::exports::embedded
