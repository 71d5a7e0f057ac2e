#include "store/replica/row_encoding.h"

#include <SQLiteCpp/Exception.h>
#include <sqlite3.h>

#include <bit>

namespace rayscope {
namespace {

constexpr std::uint8_t kWidestIntegerTag = 8;
constexpr std::uint8_t kNullTag = 9;
constexpr std::uint8_t kRealTag = 10;
constexpr std::uint8_t kTextTag = 11;
constexpr std::uint8_t kBlobTag = 12;

void append_number(std::string& bytes, std::uint8_t tag, std::uint64_t number, std::size_t size) {
  bytes += static_cast<char>(tag);
  while (size-- > 0) bytes += static_cast<char>(number >> 8 * size);
}

void append_sized(std::string& bytes, std::uint8_t tag, std::string_view content) {
  bytes += static_cast<char>(tag);
  append_integer(bytes, std::ssize(content));
  bytes += content;
}

}  // namespace

void append_integer(std::string& bytes, std::int64_t value) {
  const auto number = static_cast<std::uint64_t>(value);
  const auto size = static_cast<std::uint8_t>((std::bit_width(number) + 7) / 8);
  append_number(bytes, size, number, size);
}

void append_text(std::string& bytes, std::string_view text) {
  append_sized(bytes, kTextTag, text);
}

void append_value(std::string& bytes, sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL) return append_number(bytes, kNullTag, 0, 0);
  if (type == SQLITE_INTEGER) return append_integer(bytes, sqlite3_value_int64(value));
  if (type == SQLITE_FLOAT) {
    return append_number(bytes, kRealTag, std::bit_cast<std::uint64_t>(sqlite3_value_double(value)),
                         sizeof(double));
  }
  const auto* content = static_cast<const char*>(sqlite3_value_blob(value));
  append_sized(bytes, type == SQLITE_TEXT ? kTextTag : kBlobTag,
               {content, static_cast<std::size_t>(sqlite3_value_bytes(value))});
}

std::int64_t ValueReader::integer() {
  const std::uint8_t size = tag();
  if (size > kWidestIntegerTag) throw_malformed_rows();
  return static_cast<std::int64_t>(number(size));
}

std::string_view ValueReader::text() {
  if (tag() != kTextTag) throw_malformed_rows();
  return take(static_cast<std::size_t>(integer()));
}

void ValueReader::bind_all(sqlite3_stmt* statement) {
  for (int index = 1; index <= sqlite3_bind_parameter_count(statement); ++index) {
    const std::uint8_t kind = tag();
    if (kind <= kWidestIntegerTag) {
      sqlite3_bind_int64(statement, index, static_cast<std::int64_t>(number(kind)));
    } else if (kind == kNullTag) {
      sqlite3_bind_null(statement, index);
    } else if (kind == kRealTag) {
      sqlite3_bind_double(statement, index, std::bit_cast<double>(number(sizeof(double))));
    } else if (kind == kTextTag) {
      const std::string_view text = take(static_cast<std::size_t>(integer()));
      sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
    } else if (kind == kBlobTag) {
      const std::string_view blob = take(static_cast<std::size_t>(integer()));
      sqlite3_bind_blob64(statement, index, blob.data(), blob.size(), SQLITE_STATIC);
    } else {
      throw_malformed_rows();
    }
  }
}

std::string_view ValueReader::take(std::size_t size) {
  if (size > rest_.size()) throw_malformed_rows();
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

std::uint64_t ValueReader::number(std::size_t size) {
  std::uint64_t value = 0;
  for (const char byte : take(size)) value = value << 8U | static_cast<std::uint8_t>(byte);
  return value;
}

void throw_malformed_rows() {
  throw SQLite::Exception("its rows are malformed", SQLITE_CORRUPT);
}

}  // namespace rayscope
