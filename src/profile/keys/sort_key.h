// The things that a table can group by. They are perf's keys, the tracepoints' fields, and every attribute.
#pragma once

#include <absl/container/node_hash_set.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "profile/site_table.h"
#include "samples/query.h"

namespace perfly::profile {

// A key's value in one row. Rows with equal cells are one row.
struct Cell {
  std::string text;               // as the table shows it, but for the level
  std::optional<int64_t> number;  // orders the cells that have one
  std::string_view name;          // what the value belongs to: a thread's name, a symbol's object
  char level = 0;                 // shown before the text, as "[k] "; kLevelOfRow for the row's
  bool unknown = false;
  const void* identity = nullptr;  // tells apart cells of equal text, such as two static functions
  uint64_t tie_break = 0;          // orders those, and unknown symbols

  static constexpr char kLevelOfRow = '?';
};

// What a key may look at, for one sample or one of its branches.
struct KeyInput {
  samples::SampleView& view;
  const perfdata::Branch& branch;
  absl::node_hash_set<std::string>& texts;
  const session::Batch& batch;

  // What a key's stage has found for the sample. `Words` is the stage's slot: a word for each item.
  template <class Words>
  uint64_t from_stage() const {
    return batch.attached<Words>()[&view.item() - batch.items.data()];
  }
  // A word that stands for a text until the rows are built.
  uint64_t intern(std::string_view text) const { return reinterpret_cast<uint64_t>(&*texts.emplace(text).first); }
};

struct SortKey {
  // What the key's value depends on, from the cheapest.
  enum class Source { Thread, SampleHead, SampleTail, Branch, Code };

  std::string name;
  std::string heading;
  Source source;
  // For Code, `describe_site`. For the others, `word` runs for each sample and `describe` for each distinct word.
  std::function<uint64_t(const KeyInput&)> word;
  std::function<Cell(uint64_t)> describe;
  std::function<Cell(const Site&)> describe_site;
  Detail detail = Detail::Object;
  size_t least_width = 0;
  bool right_aligned = false;
  std::function<bool(const perfdata::Event&)> applies_to;  // unset if it does to all
  bool by_offset = false;                                  // with Detail::Line: each instruction is a site
  // Set for a value that depends on earlier records. The stage sees those that are no samples too.
  std::function<std::unique_ptr<session::Stage>()> make_stage;

  // In JSON. A tracepoint's field may have any name, `period` too, so those get a dot in front.
  std::string member_name() const { return applies_to && name.find('.') == std::string::npos ? "." + name : name; }
};

struct KeyOptions {
  uint64_t time_quantum = 100'000'000;
  bool nanoseconds = false;
  bool source_paths = false;  // with their folders
  bool object_paths = false;
  bool raw_trace = false;  // tracepoints' fields as they are, without the print format
  std::string parent_pattern = "^sys_|^do_page_fault";
};

// One key, or several for "trace_fields". Throws a Usage error, which lists the names there are.
std::vector<SortKey> find_sort_keys(std::string_view name, samples::Query& query, const KeyOptions& options = {});

char level_of(const symbols::Object* object, perfdata::CpuMode mode);
// "0x00000000004015a0"
std::string padded_address(uint64_t value);
Cell symbol_cell(const Site& site, char level);
Cell source_line_cell(const Site& site, bool with_folder);
// For words made by KeyInput::intern.
Cell interned_cell(uint64_t word);

}  // namespace perfly::profile
