#include "export/sql_database.h"

#include <sqlite3.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "export/sql_file.h"

namespace perfly::exports {
namespace {
constexpr size_t kSqlVariablesPerStatement = 900;
}

std::string unique_sql_name(std::string_view wanted, std::set<std::string>& taken) {
  std::string plain;
  for (const char letter : wanted) {
    const char lower = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    plain += (lower >= 'a' && lower <= 'z') || (lower >= '0' && lower <= '9') ? lower : '_';
  }
  std::string name = plain;
  for (int number = 2; !taken.insert(name).second; ++number) name = plain + '_' + std::to_string(number);
  return name;
}

SqlDatabase::SqlDatabase(int fd, std::string name) : handle_(nullptr, &sqlite3_close_v2), name_(std::move(name)) {
  sqlite3* handle = nullptr;
  const int code = open_sql_descriptor(fd, &handle);
  handle_.reset(handle);
  check(code);
  // The file is thrown away if anything fails, so it needs no journal.
  execute("PRAGMA page_size = 32768; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
}

void SqlDatabase::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return;
  throw Error::in_file(ErrorKind::System, name_, sqlite3_errmsg(handle_.get()));
}

void SqlDatabase::execute(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

SqlDatabase::Statement SqlDatabase::prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr));
  return {statement, &sqlite3_finalize};
}

SqlRows::SqlRows(SqlDatabase& database, const std::string& table)
    : database_(database),
      table_(table),
      columns_(sqlite3_column_count(database.prepare("SELECT * FROM " + table).get())),
      cells_per_statement_(std::clamp<size_t>(kSqlVariablesPerStatement / columns_, 1, 64) * columns_),
      many_rows_(statement_for(cells_per_statement_ / columns_)),
      one_row_(statement_for(1)) {}

SqlDatabase::Statement SqlRows::statement_for(size_t rows) {
  const std::string row = '(' + join(std::vector<std::string>(columns_, "?"), ",") + ')';
  // OR FAIL spares SQLite a journal for each statement.
  return database_.prepare("INSERT OR FAIL INTO " + table_ + " VALUES " + join(std::vector(rows, row), ","));
}

SqlRows& SqlRows::text(std::string_view value) {
  const bool is_ascii = std::ranges::all_of(value, [](char letter) { return (letter & 0x80) == 0; });
  return is_ascii ? add_bytes(Cell::Kind::Text, value) : add_bytes(Cell::Kind::Text, valid_utf8(value));
}

SqlRows& SqlRows::add_bytes(Cell::Kind kind, std::string_view value) {
  bytes_ += value;
  return add(kind, bytes_.size() - value.size(), value.size());
}

void SqlRows::insert(sqlite3_stmt* statement, std::span<const Cell> cells) {
  const bool is_many = statement == many_rows_.get();
  bound_.resize(cells_per_statement_, Cell{0, 0, Cell::Kind::Null});
  int index = 0;
  for (const auto& [value, size, kind] : cells) {
    // A statement keeps its values, and most columns repeat theirs. Text is not kept: its bytes have moved.
    Cell& bound = bound_[index++];
    if (is_many && kind <= Cell::Kind::Integer && bound.kind == kind && bound.value == value) continue;
    if (is_many) bound = {value, size, kind};
    switch (kind) {
      case Cell::Kind::Null:
        sqlite3_bind_null(statement, index);
        break;
      case Cell::Kind::Integer:
        sqlite3_bind_int64(statement, index, static_cast<int64_t>(value));
        break;
      case Cell::Kind::Text:
        database_.check(sqlite3_bind_text64(statement, index, &bytes_[value], size, SQLITE_STATIC, SQLITE_UTF8));
        break;
      case Cell::Kind::Blob:
        database_.check(sqlite3_bind_blob64(statement, index, &bytes_[value], size, SQLITE_STATIC));
        break;
    }
  }
  database_.check(sqlite3_step(statement));
  sqlite3_reset(statement);
}

void SqlRows::insert_all(sqlite3_stmt* statement, size_t cells_at_once) {
  for (size_t at = 0; at < cells_.size(); at += cells_at_once) {
    insert(statement, std::span(cells_).subspan(at, cells_at_once));
  }
  cells_.clear();
  bytes_.clear();
}

}  // namespace perfly::exports
