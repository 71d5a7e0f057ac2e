#include "store/replica/segment_writer.h"

#include <SQLiteCpp/Column.h>

#include "base/compression.h"
#include "store/replica/raw_statement.h"
#include "store/replica/row_encoding.h"

namespace rayscope {
namespace {

constexpr std::size_t kSegmentBytes = 4U << 20U;
constexpr std::size_t kSmallestPatchedRow = 200;
constexpr std::size_t kMostSentBytes = 2U << 20U;

void append_kind(std::string& bytes, RecordKind kind) {
  append_integer(bytes, static_cast<std::int64_t>(kind));
}

}  // namespace

SegmentWriter::SegmentWriter(Connection& connection, SentRows earlier)
    : connection_(connection),
      tables_(replicated_tables(connection)),
      earlier_(std::move(earlier)) {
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
        add_changed_row(table, *key, row.values());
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
      begin_record(RecordKind::Row, name);
      open_ += row.values();
      if (bytes_added() < limit) continue;
      position = {name, row.values(table.key_size)};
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

void SegmentWriter::add_changed_row(const std::string& table, const std::string& key,
                                    std::string row) {
  if (const auto earlier = earlier_.find({table, key}); earlier != earlier_.end()) {
    begin_record(RecordKind::Patched, table);
    open_ += key;
    append_text(open_, compress_with_checksum(row, earlier->second));
  } else {
    begin_record(RecordKind::Row, table);
    open_ += row;
  }
  if (row.size() < kSmallestPatchedRow || sent_bytes_ + row.size() > kMostSentBytes) return;
  sent_bytes_ += row.size();
  sent_[{table, key}] = std::move(row);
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
