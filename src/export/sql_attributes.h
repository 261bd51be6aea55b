// The columns of `samples` that come from the table of attributes: all that were recorded but the basic ones, which
// the schema holds as ids. A list, a record or an array is its JSON.
#pragma once

#include "export/sql_database.h"
#include "samples/query.h"

namespace perfly::exports {

// What a worker found in one batch, for the writer.
struct SqlAttributeValues {
  struct Cell {
    enum class Kind : uint8_t { Null, Integer, Text, Blob } kind;
    uint32_t size;
    uint64_t value;  // or where the text starts
  };
  std::vector<Cell> cells;  // sample by sample
  TextBuffer texts;
};

class SqlAttributes {
 public:
  explicit SqlAttributes(const samples::Query& query);

  // Puts the columns where the schema's comments ask for them.
  std::string complete(std::string schema) const;

  void read(samples::SampleView& view, SqlAttributeValues& values) const;
  void write(const SqlAttributeValues& values, size_t sample, SqlRows& row) const;

 private:
  std::vector<const samples::Attribute*> attributes_;
};

}  // namespace perfly::exports
