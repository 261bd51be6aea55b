#include "format/report/graph_text.h"

#include <algorithm>
#include <cmath>

namespace perfly::format {
namespace {

constexpr size_t kGraphMargin = 12;
constexpr std::string_view kRail = "|          ";
constexpr std::string_view kNoRail = "           ";

// " parse.c:12", for a graph whose nodes are finer than functions.
std::string place_in_function(const profile::Site& site, const profile::ReportLayout& layout) {
  if (layout.graph_key == profile::GraphKey::Function || site.symbol == nullptr) return "";
  if (site.line != 0) return fmt::format(" {}:{}", layout.source_paths ? site.file : base_name(site.file), site.line);
  const symbols::Symbol* holder = site.holder();
  if (layout.graph_key == profile::GraphKey::Line || holder == nullptr) return " ??:0";
  return fmt::format(" +{}", raw(site.offset) - raw(holder->start()));
}

}  // namespace

void append_percent(TextBuffer& out, double percent, size_t width) {
  const double hundredths = percent * 100;
  const double rounded = std::floor(hundredths + 0.5);
  // Next to a tie, the product may have been rounded across it.
  if (!(hundredths < 1e9) || std::abs(hundredths - rounded) > 0.499)
    return out.right(fmt::format("{:.2f}%", percent), width);
  const auto digits = static_cast<uint64_t>(rounded);
  out.decimal(digits / 100, std::max<size_t>(width, 4) - 4);
  out.append('.');
  out.decimal(digits % 100, 2, '0');
  out.append('%');
}

GraphPrinter::GraphPrinter(const profile::Report& report, const GraphStyle& style, TextBuffer& out)
    : layout_(report.layout), sites_(report.profile->sites), style_(style), out_(out) {}

const std::string& GraphPrinter::label(uint32_t site) {
  std::string& text = labels_[site];
  if (!text.empty()) return text;
  text = printable(sites_[site].graph_label() + place_in_function(sites_[site], layout_));
  if (layout_.graph_mode == profile::GraphMode::Folded) std::ranges::replace(text, style_.folded_separator[0], '.');
  return text;
}

void GraphPrinter::print_value(const profile::SampleWeight& weight, uint64_t whole) {
  if (style_.value == GraphStyle::Value::Percent)
    return append_percent(out_, profile::percent_of(weight.period, whole));
  out_.decimal(style_.value == GraphStyle::Value::Period ? weight.period : weight.samples);
}

// `rails` is what begins each line: the margin, and a bar for each fork above that has branches to come.
void GraphPrinter::print_branches(const Node& parent, uint64_t whole, std::string& rails) {
  const bool is_fractal = layout_.graph_mode == profile::GraphMode::Fractal;
  const size_t margin = rails.size();
  const size_t shown =
      style_.most_branches == 0 ? parent.branches.size() : std::min(style_.most_branches, parent.branches.size());
  profile::SampleWeight left{whole, parent.total.samples - parent.own.samples};
  for (size_t index = 0; index < shown; ++index) {
    const Node* node = &parent.branches[index];
    left.period -= node->total.period;
    left.samples -= node->total.samples;
    const bool is_last = index + 1 == parent.branches.size() && (!is_fractal || left.period == 0);
    out_.print("{0}{1}\n{0}{2}--", rails, kRail, is_last ? ' ' : '|');
    print_value(node->total, whole);
    out_.print("--{}\n", label(node->site));
    rails += is_last ? kNoRail : kRail;
    while (node->continues_straight()) {
      node = node->branches.data();
      out_.print("{}{}\n", rails, label(node->site));
    }
    print_branches(*node, is_fractal ? node->total.period - node->own.period : whole, rails);
    rails.resize(margin);
  }
  if (is_fractal && left.period != 0 && left.period != whole) {
    out_.print("{} --", rails);
    print_value(left, whole);
    out_.append("--[...]\n");
  }
}

void GraphPrinter::print_tree(const profile::Row& row, uint64_t event_period) {
  const size_t start = out_.size();
  const uint64_t row_period = row.counts[0].total.period;
  std::string rails(kGraphMargin, ' ');
  const Node* node = row.graph;
  // What all of the row's samples have in common needs no percentage.
  if (node->branches.size() == 1 && node->branches[0].total.period == row_period) {
    const profile::Site& first = sites_[node->branches[0].site];
    bool skip = layout_.graph_starts_at_row && (!first.is_inlined() || first.symbol == row.cells[0]->identity());
    do {
      node = node->branches.data();
      if (std::exchange(skip, false)) continue;
      if (out_.size() == start) {
        out_.print("{0}|\n{0}---{1}\n", rails, label(node->site));
        rails += "   ";
      } else {
        out_.print("{}{}\n", rails, label(node->site));
      }
    } while (node->continues_straight());
  }
  print_branches(*node, layout_.graph_mode == profile::GraphMode::Fractal ? row_period : event_period, rails);
  if (out_.size() > start) out_.append('\n');
}

void GraphPrinter::print_chains(const Node& root, uint64_t event_period) {
  const uint64_t least = layout_.least_graph_period(event_period);
  std::vector<Chain> chains;
  std::vector<uint32_t> path;
  const auto collect = [&](const auto& self, const Node& parent) -> void {
    for (const Node& node : parent.branches) {
      path.push_back(node.site);
      self(self, node);
      if (node.own.period > 0 && node.own.period >= least) chains.push_back({node.own, path});
      path.pop_back();
    }
  };
  collect(collect, root);
  std::ranges::stable_sort(chains, std::greater(), [](const Chain& chain) { return chain.weight.period; });
  if (style_.most_branches != 0 && chains.size() > style_.most_branches) chains.resize(style_.most_branches);

  const bool is_folded = layout_.graph_mode == profile::GraphMode::Folded;
  for (const Chain& chain : chains) {
    if (!is_folded) out_.append(kNoRail);
    print_value(chain.weight, event_period);
    for (const uint32_t& site : chain.sites) {
      if (is_folded) {
        out_.append(&site == chain.sites.data() ? std::string_view(" ") : style_.folded_separator);
      } else {
        out_.left("\n", 1 + kGraphMargin + 4);
      }
      out_.append(label(site));
    }
    out_.append(is_folded ? "\n" : "\n\n");
  }
}

void GraphPrinter::print(const profile::Row& row, uint64_t event_period) {
  if (row.graph == nullptr || row.graph->branches.empty()) return;
  if (layout_.graph_mode == profile::GraphMode::Graph || layout_.graph_mode == profile::GraphMode::Fractal) {
    print_tree(row, event_period);
  } else {
    print_chains(*row.graph, event_period);
  }
}

}  // namespace perfly::format
