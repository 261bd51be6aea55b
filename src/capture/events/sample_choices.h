// The arguments of --call-graph, -j, -I and -k.
#pragma once

#include <cstdint>
#include <string_view>

namespace perfly::capture {

struct CallGraph {
  enum class Method { None, FramePointer, Dwarf, DwarfAndFramePointer, LastBranches };

  Method method = Method::None;
  uint32_t stack_size = 8192;  // bytes copied for DWARF unwinding
  uint16_t max_depth = 0;      // 0 for the kernel's limit

  bool copies_stack() const { return method == Method::Dwarf || method == Method::DwarfAndFramePointer; }
};

// Each throws a Usage error that names what is allowed.
CallGraph parse_call_graph(std::string_view text);
uint32_t parse_stack_size(std::string_view text);
uint64_t parse_branch_filter(std::string_view text);
int parse_clock(std::string_view text);
// A mask of this architecture's registers; all of them for an empty list.
uint64_t parse_registers(std::string_view text);

}  // namespace perfly::capture
