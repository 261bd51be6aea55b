// The columns of a table: their names and types, and how a sample adds its value to each.
#pragma once

#include "native/arrow_builder.h"
#include "native/pass.h"
#include "tracepoint/field.h"

namespace perfly::python {

class TableColumns {
 public:
  // Without `names`, the usual ones for these events. Throws a Usage error for a name that they do not have. The
  // header must outlive this object.
  TableColumns(const perfdata::Header& header, const std::vector<uint32_t>& events,
               const std::optional<std::vector<std::string>>& names);

  // A struct with a child for each column.
  const ArrowType& type() const { return type_; }
  void add_rows(const Selection& selection, ArrowBuilder& batch) const;

  class Row;

 private:
  struct Column {
    void (*add_own)(Row&, ArrowBuilder&) = nullptr;
    std::vector<const tracepoint::Field*> fields;  // otherwise, by event; null where one lacks the field
  };

  bool add_field_column(const std::string& name);
  bool add_own_column(const std::string& name);
  std::vector<std::string> usual_names() const;
  [[noreturn]] void refuse(const std::string& name) const;

  size_t event_count_;
  std::vector<const perfdata::Event*> events_;
  ArrowType type_;
  std::vector<Column> columns_;
};

}  // namespace perfly::python
