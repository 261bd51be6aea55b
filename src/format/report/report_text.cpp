#include "format/report/report_text.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "base/prefetch.h"
#include "format/heat.h"
#include "format/ordered_texts.h"
#include "profile/report/row_order.h"

namespace perfly::format {
namespace {

using profile::Measure;
using profile::Row;

constexpr size_t kShareWidth = 8;
constexpr size_t kCountWidth = 12;
constexpr size_t kHierarchyIndent = 3;

std::string abbreviated_count(uint64_t count) {
  size_t unit = 0;
  for (; count > 1000 && unit < 3; ++unit) count /= 1000;
  return fmt::format("{}{}", count, " KMG"[unit]);
}

std::array<char, 4> level_mark(const profile::KeptCell& cell, const Row& row) {
  return {'[', row.level_of(cell), ']', ' '};
}

bool is_plain_ascii(std::string_view text) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  uint64_t flaws = 0;
  for (; text.size() >= 8; text.remove_prefix(8)) {
    const auto word = load<uint64_t>(as_bytes(text).data(), kHostOrder);
    flaws |= (word - ' ' * kOnes) | (word + kOnes) | word;  // sets a high bit below ' ' and above '~'
  }
  return (flaws & 0x80 * kOnes) == 0 &&
         std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

void cut_between_characters(std::string& text, size_t size) {
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;
  text.resize(size);
}

class ReportTablePrinter {
 public:
  ReportTablePrinter(const profile::Report& report, const profile::RowTable& table, const ReportStyle& style)
      : layout_(report.layout),
        table_(table),
        style_(style),
        unit_(report.profile->unit),
        graphs_(report, style.graph, out_) {
    for (const profile::ReportColumn& column : layout_.columns) {
      const profile::SortKey* key = column.measure == Measure::None ? &layout_.keys[column.key] : nullptr;
      if (key != nullptr && key->applies_to && !key->applies_to(*table.events[0])) continue;
      columns_.push_back({column.measure, column.key, key != nullptr ? printable(key->heading) : heading_of(column)});
      Column& added = columns_.back();
      added.width = key != nullptr ? key_width(column.key) : measure_width(added) * table.events.size();
      added.right_aligned = key == nullptr || key->right_aligned;
      const size_t place = columns_.size() - 1;
      added.fixed = key != nullptr && place < style.column_widths.size() && style.column_widths[place] != 0;
      if (added.fixed) added.width = style.column_widths[place];
      added.padded = key == nullptr || (key->name != "symbol" && key->name != "srcfile");
    }
  }

  // The rows from `first` to `last`, with the heading before the table's first and a gap after its last.
  void print(size_t first, size_t last) {
    if (first == 0 && !style_.quiet) print_heading();
    for (size_t index = first; index < last; ++index) {
      prefetch_rows_after(index);
      layout_.hierarchy ? print_nested_row(*table_.rows[index], 0) : print_row(*table_.rows[index]);
    }
    if (last == table_.rows.size()) out_.append("\n\n");
  }
  TextBuffer& text() { return out_; }

 private:
  struct Column {
    Measure measure;
    size_t key;
    std::string heading;
    size_t width = 0;
    bool right_aligned = false;
    bool fixed = false;   // longer text is cut
    bool padded = false;  // even as the last column
  };

  void prefetch_rows_after(size_t index) const {
    if (index + 24 >= table_.rows.size() || layout_.hierarchy) return;
    prefetch_line(&table_.rows[index + 24]->cells);
    prefetch_line(&table_.rows[index + 24]->depth);
    prefetch_line(&table_.rows[index + 24]->extras);
    const profile::RowCells& cells = table_.rows[index + 20]->cells;  // many lie outside their row
    prefetch_line(static_cast<const void*>(cells.data()));
    prefetch_line(static_cast<const void*>(cells.data() + cells.size() - 1));
    for (const profile::KeptCell* cell : table_.rows[index + 12]->cells) {
      prefetch_line(cell);
      prefetch_line(reinterpret_cast<const char*>(cell) + 64);
    }
  }

  std::string heading_of(const profile::ReportColumn& column) const {
    const Measure measure = column.measure;
    if (measure == Measure::Derived) return layout_.measures[column.key].factor.heading;
    if (measure == Measure::DerivedChildren) return "Child " + layout_.measures[column.key].factor.heading;
    if (measure == Measure::Overhead) return layout_.children ? "Self" : "Overhead";
    if (measure == Measure::Children) return "Children";
    return measure == Measure::Samples ? "Samples" : "Period";
  }

  static size_t measure_width(const Column& column) {
    if (column.measure == Measure::Samples || column.measure == Measure::Period) return kCountWidth;
    return std::max(kShareWidth, column.heading.size());
  }

  // A live profile's samples fade, and so count for less than one.
  uint64_t in_whole(uint64_t count) const { return unit_ == 1 ? count : (count + unit_ / 2) / unit_; }

  size_t key_width(size_t index) const {
    const profile::SortKey& key = layout_.keys[index];
    return std::max({key.heading.size(), key.least_width, table_.cell_widths[index]});
  }

  std::string_view separator() const { return style_.separator.empty() ? std::string_view("  ") : style_.separator; }

  void print_heading() {
    profile::SampleWeight sum;
    for (const profile::SampleWeight& total : table_.totals) sum += total;
    out_.print("# Samples: {} of event{} '{}'", abbreviated_count(in_whole(sum.samples)),
               table_.events.size() > 1 ? "s" : "", printable(table_.title));
    if (!style_.time_slices.empty()) out_.print(" (time slices: {})", printable(style_.time_slices));
    if (layout_.memory) {
      out_.print("\n# Total weight : {}\n# Sort order   : {}\n#\n# ", sum.period,
                 printable(join(layout_.sort_names, ",")));
    } else {
      out_.print("\n# Event count (approx.): {}\n#\n# ", in_whole(sum.period));
    }
    if (layout_.hierarchy) return print_nested_heading();
    for (const Column& column : columns_) {
      if (&column != columns_.data()) out_.append(separator());
      column.right_aligned ? out_.right(column.heading, column.width) : out_.left(column.heading, column.width);
    }
    out_.append('\n');
    if (!style_.separator.empty()) return;
    for (const Column& column : columns_) {
      out_.append(&column == columns_.data() ? "# " : "  ");
      out_.fill('.', column.width);
    }
    out_.append("\n#\n");
  }

  void print_nested_heading() {
    const size_t start = out_.size();
    out_.fill(' ', kHierarchyIndent * (std::max<size_t>(layout_.keys.size(), 1) - 1));
    std::vector<std::string> headings;
    size_t keys_width = 0;
    for (const Column& column : columns_) {
      if (column.measure != Measure::None) {
        out_.right(column.heading, column.width);
        out_.append(separator());
      } else {
        keys_width = std::max(keys_width, column.width + kHierarchyIndent * headings.size());
        headings.emplace_back(trim(column.heading));
      }
    }
    const size_t measures_width = out_.size() - start - separator().size();
    out_.print("{}\n# {:.<{}}  {:.<{}}\n#\n", join(headings, " / "), "", measures_width, "", keys_width);
  }

  void print_measure(const Column& column, const Row& row) {
    size_t start = out_.size();
    const size_t width = style_.separator.empty() ? measure_width(column) - 1 : 0;
    for (size_t event = 0; event < row.counts.size(); ++event) {
      const profile::RowCounts& counts = row.counts[event];
      out_.append(' ');
      if (column.measure == Measure::Samples || column.measure == Measure::Period) {
        out_.decimal(in_whole(column.measure == Measure::Samples ? counts.own.samples : counts.own.period), width);
      } else if (column.measure == Measure::Derived || column.measure == Measure::DerivedChildren) {
        const double value = profile::derived_value(layout_, table_, row, {column.measure, column.key}, event);
        const bool is_mean = layout_.measures[column.key].form == profile::DerivedMeasure::Form::Mean;
        is_mean ? out_.right(fmt::format("{:.1f}", value), width) : append_percent(out_, value, width);
      } else {
        const uint64_t period = column.measure == Measure::Children ? counts.total.period : counts.own.period;
        const double percent = profile::percent_of(period, table_.totals[event].period);
        const Heat heat = style_.colour ? heat_of(percent) : Heat::Cold;
        out_.append(start_of(heat));
        append_percent(out_, percent, width);
        out_.append(end_of(heat));
        start += start_of(heat).size() + end_of(heat).size();  // they take no room
      }
    }
    if (&column != &columns_.back()) out_.fill(' ', column.width - std::min(column.width, out_.size() - start));
  }

  void print_cell(const Column& column, const Row& row, bool is_last) {
    const profile::KeptCell& cell = *row.cells[column.key];
    const size_t width = is_last && !column.padded ? 0 : column.width;
    if (!layout_.hierarchy && !column.fixed && style_.separator.empty() && is_plain_ascii(cell.text())) {
      const std::array<char, 4> mark = level_mark(cell, row);
      if (column.right_aligned) out_.fill(' ', column.width - std::min(column.width, cell.width()));
      if (cell.level() != 0) out_.append({mark.data(), mark.size()});
      out_.append(cell.text());
      if (!column.right_aligned) out_.fill(' ', width - std::min(width, cell.width()));
      return;
    }
    std::string text = cell_text(cell, row);
    if (layout_.hierarchy) text = trim(text);
    if (column.fixed && text.size() > column.width) cut_between_characters(text, column.width);
    if (!style_.separator.empty()) std::ranges::replace(text, style_.separator[0], '.');
    column.right_aligned ? out_.right(text, column.width) : out_.left(text, width);
  }

  void finish_row(const Row& row) {
    out_.append('\n');
    if (row.below().empty()) graphs_.print(row, table_.totals[0].period);
  }

  void print_row(const Row& row) {
    for (const Column& column : columns_) {
      if (style_.separator.empty() || &column != columns_.data()) out_.append(separator());
      column.measure != Measure::None ? print_measure(column, row)
                                      : print_cell(column, row, &column == &columns_.back());
    }
    finish_row(row);
  }

  void print_nested_row(const Row& row, size_t key) {
    out_.fill(' ', kHierarchyIndent * key);
    for (const Column& column : columns_) {
      if (column.measure == Measure::None) continue;
      if (style_.separator.empty() || &column != columns_.data()) out_.append(separator());
      print_measure(column, row);
    }
    for (const Column& column : columns_) {
      if (column.measure != Measure::None || column.key != key) continue;
      if (style_.separator.empty()) out_.fill(' ', kHierarchyIndent * (layout_.keys.size() - 1));
      out_.append(separator());
      print_cell(column, row, true);
    }
    finish_row(row);
    for (const Row* inner : row.below()) print_nested_row(*inner, key + 1);
  }

  const profile::ReportLayout& layout_;
  const profile::RowTable& table_;
  const ReportStyle& style_;
  uint32_t unit_;

  TextBuffer out_;
  GraphPrinter graphs_;
  std::vector<Column> columns_;
};

}  // namespace

std::string cell_text(const profile::KeptCell& cell, const Row& row) {
  if (cell.level() == 0) return printable(cell.text());
  return std::string(level_mark(cell, row).data(), 4) + printable(cell.text());
}

void write_report_text(const profile::Report& report, const ReportStyle& style, const Output& output) {
  if (!style.quiet) {
    TextBuffer out;
    for (const auto& [key, value] : report.layout.elided) out.print("# {}: {}\n", key, printable(value));
    out.print("#\n# Total Lost Samples: {}\n#\n", report.lost);
    output.flush(out);
  }
  constexpr size_t kRowsAtOnce = 1024;
  for (const profile::RowTable& table : report.tables) {
    const size_t portions = std::max<size_t>((table.rows.size() + kRowsAtOnce - 1) / kRowsAtOnce, 1);
    OrderedTexts texts(portions, [&output](std::string_view text) { output.write(text); });
    run_on_threads(std::min<size_t>(style.jobs, portions), [&](unsigned /*thread*/) {
      ReportTablePrinter printer(report, table, style);
      texts.work([&](size_t portion, TextBuffer& out) {
        printer.print(portion * kRowsAtOnce, std::min((portion + 1) * kRowsAtOnce, table.rows.size()));
        std::swap(out, printer.text());
      });
    });
  }
}

}  // namespace perfly::format
