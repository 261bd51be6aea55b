#include "format/report/report_json.h"

#include "base/json_writer.h"
#include "format/json_values.h"
#include "profile/report/row_order.h"

namespace perfly::format {
namespace {

class ReportJsonPrinter {
 public:
  ReportJsonPrinter(TextBuffer& out, const profile::Report& report) : json_(out), report_(report) {}

  void print() {
    json_.begin_object().field("lost", report_.lost).field("lost_samples", report_.lost).key("keys").begin_array();
    for (const profile::SortKey& key : report_.layout.keys) json_.value(key.name);
    json_.end_array();
    if (report_.layout.memory) json_.field("period_is", "weight");
    json_.key("events").begin_array();
    for (const profile::RowTable& table : report_.tables) {
      for (size_t member = 0; member < table.events.size(); ++member) print_event(table, member);
    }
    json_.end_array().end_object().end_line();
  }

 private:
  void print_event(const profile::RowTable& table, size_t member) {
    const profile::SampleWeight& total = table.totals[member];
    json_.begin_object().field("name", table.events[member]->name);
    if (table.events.size() > 1) json_.field("group", table.title);
    json_.field("samples", total.samples).field("period", total.period);
    print_rows(table.rows, table, member);
    json_.end_object();
  }

  void print_rows(std::span<const profile::Row* const> rows, const profile::RowTable& table, size_t member) {
    const uint64_t whole = table.totals[member].period;
    json_.key("rows").begin_array();
    for (const profile::Row* listed : rows) {
      const profile::Row& row = *listed;
      const profile::RowCounts& counts = row.counts[member];
      if (counts.total.samples == 0) continue;
      json_.begin_object();
      print_cells(row, *table.events[member]);
      json_.field("percent", profile::percent_of(counts.own.period, whole))
          .field("samples", counts.own.samples)
          .field("period", counts.own.period);
      if (report_.layout.children) {
        json_.field("children_percent", profile::percent_of(counts.total.period, whole));
        json_.field("children_samples", counts.total.samples).field("children_period", counts.total.period);
      }
      print_derived(row, table, member);
      if (member == 0 && row.graph != nullptr && !row.graph->branches.empty()) print_branches(*row.graph);
      if (!row.below().empty()) print_rows(row.below(), table, member);
      json_.end_object();
    }
    json_.end_array();
  }

  void print_derived(const profile::Row& row, const profile::RowTable& table, size_t member) {
    for (const profile::ReportColumn& column : report_.layout.columns) {
      const bool with_children = column.measure == profile::Measure::DerivedChildren;
      if (column.measure != profile::Measure::Derived && !with_children) continue;
      const profile::DerivedMeasure& measure = report_.layout.measures[column.key];
      const bool is_mean = measure.form == profile::DerivedMeasure::Form::Mean;
      json_.field(measure.factor.name + (with_children ? "_children" : "") + (is_mean ? "" : "_percent"),
                  profile::derived_value(report_.layout, table, row, column, member));
    }
  }

  void print_cells(const profile::Row& row, const perfdata::Event& event) {
    for (size_t index = 0; index < row.cells.size(); ++index) {
      const profile::KeptCell* cell = row.cells[index];
      const profile::SortKey& key = report_.layout.keys[index];
      if (cell == nullptr || (key.applies_to && !key.applies_to(event))) continue;
      json_.key(key.member_name());
      const std::optional<int64_t> number = cell->number();
      number ? json_.value(*number) : json_.value(cell->text());
      if (number && !cell->name().empty()) json_.field(key.name + "_comm", cell->name());
      const char level = row.level_of(*cell);
      if (level != 0) json_.field(key.name + "_level", std::string_view(&level, 1));
    }
  }

  void print_branches(const profile::CallNode& parent) {
    json_.key(report_.layout.callers_first ? "callees" : "callers").begin_array();
    for (const profile::CallNode& node : parent.branches) {
      const profile::Site& site = report_.profile->sites[node.site];
      json_.begin_object().field("symbol", site.graph_label());
      if (site.object != nullptr) json_.field("dso", site.object->name());
      if (report_.layout.graph_key != profile::GraphKey::Function) write_json_source(json_, site.file, site.line);
      if (report_.layout.graph_key == profile::GraphKey::Address)
        write_json_address(json_.key("file_offset"), raw(site.offset));
      json_.field("samples", node.total.samples).field("period", node.total.period);
      if (!node.branches.empty()) print_branches(node);
      json_.end_object();
    }
    json_.end_array();
  }

  JsonWriter json_;
  const profile::Report& report_;
};

}  // namespace

void append_report_json(TextBuffer& out, const profile::Report& report) { ReportJsonPrinter(out, report).print(); }

}  // namespace perfly::format
