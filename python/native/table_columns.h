// The columns of a table: the attributes that were asked for, as Arrow's types and values.
#pragma once

#include "native/arrow_builder.h"
#include "native/pass.h"
#include "native/stack_names.h"
#include "samples/query.h"

namespace perfly::python {

class TableColumns {
 public:
  // Without `names`, the usual ones for these events. Throws a Usage error for a name that they do not have. The
  // header must outlive this object. `rehearsal`, if there is one, has more events and attributes.
  TableColumns(const perfdata::Header& recorded, std::shared_ptr<const samples::Query> rehearsal,
               const std::vector<std::string>& event_names, const std::optional<std::vector<std::string>>& names);

  // A struct with a child for each column.
  const ArrowType& type() const { return type_; }
  bool has_lists() const;
  void add_row(samples::SampleView& view, StackNames& stack_names, ArrowBuilder& batch) const;

 private:
  struct Column {
    std::optional<samples::Attribute> own;
    std::vector<const tracepoint::Field*> fields;  // otherwise, by event; null where one lacks the field
    bool is_stack_symbols = false;
  };
  void add_column(const std::string& name, const std::vector<std::optional<samples::Attribute>>& by_event);

  ArrowType type_;
  std::vector<Column> columns_;
  std::shared_ptr<const samples::Query> rehearsal_;  // which the columns point into
};

}  // namespace perfly::python
