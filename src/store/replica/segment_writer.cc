#include "store/replica/segment_writer.h"

#include <SQLiteCpp/Column.h>

#include "base/compression.h"
#include "store/replica/raw_statement.h"
#include "store/replica/row_encoding.h"

namespace rayscope {
namespace {

constexpr std::size_t kSegmentBytes = 4U << 20U;

void append_kind(std::string& bytes, RecordKind kind) {
  append_integer(bytes, static_cast<std::int64_t>(kind));
}

void append_columns(std::string& bytes, const RawStatement& row, int count) {
  for (int column = 0; column < count; ++column)
    append_value(bytes, sqlite3_column_value(row.get(), column));
}

}  // namespace

SegmentWriter::SegmentWriter(Connection& connection)
    : connection_(connection), tables_(replicated_tables(connection)) {
  append_integer(open_, kSegmentVersion);
}

void SegmentWriter::add_schema() {
  SQLite::Statement statements(
      connection_.database(),
      "SELECT sql FROM main.sqlite_schema WHERE type IN ('table', 'index') AND "
      "name NOT GLOB 'sqlite_*' ORDER BY type DESC, name");
  std::string texts;
  std::int64_t count = 0;
  for (; statements.executeStep(); ++count) append_text(texts, bytes_in(statements.getColumn(0)));
  append_kind(open_, RecordKind::Schema);
  append_integer(open_, connection_.number("PRAGMA user_version"));
  append_integer(open_, count);
  open_ += texts;
}

bool SegmentWriter::add_rows(RowKeys& keys, std::size_t max_bytes) {
  const std::size_t limit = bytes_added() + max_bytes;
  for (; !keys.empty(); keys.erase(keys.begin())) {
    auto& [table, its_keys] = *keys.begin();
    const RawStatement row(connection_, tables_.at(table).select_one);
    for (auto key = its_keys.begin(); key != its_keys.end(); ++key, row.reset()) {
      if (bytes_added() >= limit) {
        its_keys.erase(its_keys.begin(), key);
        return false;
      }
      ValueReader(*key).bind_all(row.get());
      if (row.step()) {
        add_row(table, row);
      } else {
        begin_record(RecordKind::Deleted, table);
        open_ += *key;
      }
    }
  }
  return true;
}

bool SegmentWriter::add_sweep(SweepPosition& position, std::size_t max_bytes) {
  const std::size_t limit = bytes_added() + max_bytes;
  for (auto next = tables_.lower_bound(position.table); next != tables_.end(); ++next) {
    const auto& [name, table] = *next;
    const std::string after = name == position.table ? position.last_key : "";
    const RawStatement row(connection_, after.empty() ? table.select_all : table.select_after);
    ValueReader(after).bind_all(row.get());
    while (row.step()) {
      add_row(name, row);
      if (bytes_added() < limit) continue;
      position = {.table = name};
      append_columns(position.last_key, row, table.key_size);
      return false;
    }
  }
  return true;
}

std::vector<std::string> SegmentWriter::finish() {
  seal();
  return std::move(sealed_);
}

void SegmentWriter::begin_record(RecordKind kind, const std::string& table) {
  if (open_.size() >= kSegmentBytes) seal();
  if (open_table_ != table) {
    append_kind(open_, RecordKind::Table);
    append_text(open_, table);
    open_table_ = table;
  }
  append_kind(open_, kind);
}

void SegmentWriter::add_row(const std::string& table, const RawStatement& row) {
  begin_record(RecordKind::Row, table);
  append_columns(open_, row, sqlite3_column_count(row.get()));
}

void SegmentWriter::seal() {
  sealed_.push_back(compress_with_checksum(open_));
  sealed_.back().shrink_to_fit();
  sealed_bytes_ += open_.size();
  open_.clear();
  open_table_.reset();
  append_integer(open_, kSegmentVersion);
}

}  // namespace rayscope
