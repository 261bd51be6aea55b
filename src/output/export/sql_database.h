// A new SQLite database that is filled once, in one transaction. Values are always bound, never part of the SQL.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

struct sqlite3;
struct sqlite3_stmt;

namespace perfly::output {

class SqlDatabase {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  // `name` is what an error calls it.
  SqlDatabase(const std::string& path, std::string name);

  void execute(const std::string& sql);
  Statement prepare(const std::string& sql);
  void commit() { execute("COMMIT"); }
  // Throws unless the code stands for success.
  void check(int code) const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::string name_;
};

// Takes the values of rows in turn, and inserts many rows with each statement.
class SqlRows {
 public:
  SqlRows(SqlDatabase& database, const std::string& table);

  // SQLite's integers are signed, so values from 2^63 become negative.
  SqlRows& integer(uint64_t value) { return add({Cell::Kind::Integer, value}); }
  SqlRows& integer_if(bool present, uint64_t value) { return present ? integer(value) : null(); }
  // Ids start at 1, and 0 becomes NULL.
  SqlRows& id(uint32_t value) { return integer_if(value != 0, value); }
  SqlRows& null() { return add({}); }
  // What is not UTF-8 becomes U+FFFD.
  SqlRows& text(std::string_view value);
  SqlRows& text_or_null(std::string_view value) { return value.empty() ? null() : text(value); }
  SqlRows& blob(Bytes value) { return add_bytes(Cell::Kind::Blob, as_text(value)); }
  void finish();

 private:
  struct Cell {
    enum class Kind : uint8_t { Null, Integer, Text, Blob };
    Kind kind = Kind::Null;
    uint64_t value = 0;  // or an offset in `bytes_`
    size_t size = 0;
  };
  SqlRows& add(const Cell& cell) {
    cells_.push_back(cell);
    if (cells_.size() == cells_per_statement_) insert(full_statement_.get());
    return *this;
  }
  SqlRows& add_bytes(Cell::Kind kind, std::string_view value);
  SqlDatabase::Statement statement_for(size_t rows);
  void insert(sqlite3_stmt* statement);

  SqlDatabase& database_;
  std::string table_;
  size_t columns_;
  size_t cells_per_statement_;
  SqlDatabase::Statement full_statement_;
  std::vector<Cell> cells_;
  std::string bytes_;
};

}  // namespace perfly::output
