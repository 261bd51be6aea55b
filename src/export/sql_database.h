// A new SQLite database that is filled once, in one transaction. Values are always bound, never part of the SQL.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/bytes.h"

struct sqlite3;
struct sqlite3_stmt;

namespace perfly::exports {

// For a name from a recording: letters, digits and underscores, and unlike every name so far; SQL ignores case.
std::string unique_sql_name(std::string_view wanted, std::set<std::string>& taken);

class SqlDatabase {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  // In an empty regular file. `name` is what an error calls it.
  SqlDatabase(int fd, std::string name);

  void execute(const std::string& sql);
  Statement prepare(const std::string& sql);
  void commit() { execute("COMMIT"); }
  // Throws unless the code stands for success.
  void check(int code) const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::string name_;
};

// Takes the values of rows in turn, and inserts many rows at once.
class SqlRows {
 public:
  SqlRows(SqlDatabase& database, const std::string& table);

  // SQLite's integers are signed, so values from 2^63 become negative.
  SqlRows& integer(uint64_t value) { return add(Cell::Kind::Integer, value); }
  SqlRows& integer_if(bool present, uint64_t value) { return present ? integer(value) : null(); }
  // Ids start at 1, and 0 becomes NULL.
  SqlRows& id(uint32_t value) { return integer_if(value != 0, value); }
  // For a primary key that counts the rows: SQLite then need not search for the row's place.
  SqlRows& next_id() { return null(); }
  SqlRows& null() { return add(Cell::Kind::Null, 0); }
  // What is not UTF-8 becomes U+FFFD.
  SqlRows& text(std::string_view value);
  SqlRows& text_or_null(std::string_view value) { return value.empty() ? null() : text(value); }
  SqlRows& blob(Bytes value) { return add_bytes(Cell::Kind::Blob, as_text(value)); }

  // Inserts the rows that are still waiting.
  void finish() { insert_all(one_row_.get(), columns_); }

 private:
  struct Cell {
    enum class Kind : uint8_t { Null, Integer, Text, Blob };
    uint64_t value;  // or an offset in `bytes_`
    uint32_t size;
    Kind kind;
  };
  [[gnu::always_inline]] SqlRows& add(Cell::Kind kind, uint64_t value, uint32_t size = 0) {
    Cell& cell = cells_.emplace_back();
    cell.value = value;
    cell.size = size;
    cell.kind = kind;
    if (cells_.size() == cells_per_statement_) insert_all(many_rows_.get(), cells_per_statement_);
    return *this;
  }
  SqlRows& add_bytes(Cell::Kind kind, std::string_view value);
  SqlDatabase::Statement statement_for(size_t rows);
  void insert(sqlite3_stmt* statement, std::span<const Cell> cells);
  void insert_all(sqlite3_stmt* statement, size_t cells_at_once);

  std::vector<Cell> cells_;
  std::vector<Cell> bound_;  // to `many_rows_`
  std::string bytes_;
  SqlDatabase& database_;
  std::string table_;
  size_t columns_;
  size_t cells_per_statement_;
  SqlDatabase::Statement many_rows_, one_row_;
};

}  // namespace perfly::exports
