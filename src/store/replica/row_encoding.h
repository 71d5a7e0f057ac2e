#pragma once

#include <cstdint>
#include <string>
#include <string_view>

struct sqlite3_stmt;
struct sqlite3_value;

// SQLite's values as bytes. Archives store these, so the encoding must never change.
//
// A value begins with its tag. A tag from 0 to 8 is an integer, in that many big-endian bytes, so
// the keys of rows sort as their numbers do. A text or a blob has its size next, as an integer.

namespace rayscope {

void append_integer(std::string& bytes, std::int64_t value);
void append_text(std::string& bytes, std::string_view text);
void append_value(std::string& bytes, sqlite3_value* value);

// Its methods throw SQLite's error for a corrupt file if the bytes are malformed.
class ValueReader {
 public:
  explicit ValueReader(std::string_view bytes) : rest_(bytes) {}

  bool is_at_end() const { return rest_.empty(); }
  std::int64_t integer();
  std::string_view text();
  // Reads a value for each of the statement's parameters. The bytes must last until it has run.
  void bind_all(sqlite3_stmt* statement);

 private:
  std::string_view take(std::size_t size);
  std::uint8_t tag() { return static_cast<std::uint8_t>(take(1).front()); }
  std::uint64_t number(std::size_t size);

  std::string_view rest_;
};

[[noreturn]] void throw_malformed_rows();

}  // namespace rayscope
