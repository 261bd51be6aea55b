#include "output/export/folded.h"

#include <algorithm>

#include "base/text.h"

namespace perfly::output {
namespace {

// The format has no way to quote its separator.
std::string folded_name(std::string_view name) {
  std::string text = name.empty() ? "[empty]" : printable(valid_utf8(name));
  std::ranges::replace(text, ';', ':');
  return text;
}

}  // namespace

void write_folded(const profile::EventStacks& stacks, const Output& output) {
  const profile::NamedTree tree = profile::merge_by_name({&stacks, 1}, {.spell = folded_name});
  TextBuffer out, line;
  std::vector<size_t> lengths{0};  // of the line, at each depth
  for (const profile::NamedTree::Node& node : std::span(tree.nodes).subspan(1)) {
    lengths.resize(node.depth);
    line.truncate(lengths.back());
    if (node.depth > 1) line.append(';');
    line.append(tree.labels[node.label].name);
    lengths.push_back(line.size());
    if (node.self[0].samples == 0) continue;
    out.append(line.view());
    out.append(' ');
    out.decimal(node.self[0].weight);
    out.append('\n');
    output.flush_if_large(out);
  }
  output.flush(out);
}

}  // namespace perfly::output
