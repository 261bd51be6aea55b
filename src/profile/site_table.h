// A site is a piece of code that a profile counts as one: an object, a function, a line or an instruction.
#pragma once

#include <string>
#include <vector>

#include "profile/shared_numbering.h"
#include "symbols/object.h"

namespace perfly::profile {

// How finely sites are told apart. The coarser, the fewer stacks differ.
enum class Detail {
  Object,
  Function,  // an object's code without symbols is one site
  Address,   // as Function, but each address without a symbol is a site, as in perf's tables
  Line,
  Instruction,
};

inline constexpr std::string_view kCutStackName = "[cut stack]";

enum class CodeKind : uint8_t { User, Kernel, Jit, Unknown, Python, Java, JavaScript, Go, DotNet };

struct Site {
  const symbols::Object* object = nullptr;  // null if nothing is mapped there
  const symbols::Symbol* symbol = nullptr;  // perhaps of an inlined function
  FileOffset offset{};                      // of one of the instructions that it stands for
  Address address{};                        // with Address and Line, if it has no symbol; call graphs show it
  std::string_view file;                    // these two with Line and Instruction
  uint32_t line = 0;
  uint16_t inline_depth = 0;  // with Instruction; 0 for the function that holds it
  bool is_cut_mark = false;   // it is no code, but the root of the stacks whose outer frames are lost

  bool is_inlined() const { return symbol != nullptr && symbol->kind() == symbols::SymbolKind::Inlined; }
  // The function that holds the instruction, or null.
  const symbols::Symbol* holder() const { return is_inlined() ? object->find_function(offset) : symbol; }
  CodeKind kind() const;
  // As pictures have it: "main"; without a symbol, "[libc.so.6]" or "[unknown]".
  std::string function_name() const;
  // As perf's call graphs have it: "main", "step (inlined)" or "0x4015a0".
  std::string graph_label() const;
};

// All workers fill one.
class SiteTable {
 public:
  static constexpr uint32_t kCutMark = 0;

  explicit SiteTable(Detail detail, unsigned workers = 1) : detail_(detail), sites_(workers) {
    intern({.is_cut_mark = true});
  }

  Detail detail() const { return detail_; }
  // The site must have no more than the detail asks for.
  uint32_t intern(const Site& site);
  // Frees what `intern` needs.
  void close() { sites_.close(); }

  size_t size() const { return sites_.size(); }
  const Site& operator[](uint32_t id) const { return sites_[id]; }
  // The offset if it tells sites apart, and otherwise 0. Any other is that of the instruction that was met first.
  FileOffset telling_offset_of(const Site& site) const;

 private:
  Detail detail_;
  SharedNumbering<Site> sites_;
};

// For each site, the first of those of its function, or of its address if it has no symbol.
std::vector<uint32_t> first_sites_of_functions(const SiteTable& sites);

}  // namespace perfly::profile
