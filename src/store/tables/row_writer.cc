#include "store/tables/row_writer.h"

#include <SQLiteCpp/Column.h>

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "base/text.h"
#include "store/connection.h"
#include "store/schema.h"

namespace rayscope {
namespace {

// What the table already holds for one key.
struct Known {
  std::int64_t seq = 0;
  std::int64_t digest = 0;
  std::int64_t read_ns = 0;
  bool seen = false;
};

// Converts to Unix time, so that stored times can still be compared after a restart.
std::int64_t unix_ns(Clock::time_point time) {
  static const auto kOffset =
      std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
  return (time.time_since_epoch() + kOffset).count();
}

std::string key_of(const ResourceSpec& spec, const Row& row) {
  std::string key;
  for (const std::string_view name : spec.key_columns) {
    const Value& value = row[spec.index_of(spec.column(name))];
    if (const auto number = integer_in(value)) key += fmt::format("/{}", *number);
    const std::string_view part = text_in(value);
    // A submitted job gains its job id later, and stays the same row.
    if (spec.resource == Resource::Jobs && name == "submission_id" && !part.empty()) key = "/";
    key += part;
  }
  return key;
}

std::int64_t digest_of(const Row& row) {
  std::size_t digest = 0;
  for (const Value& value : row) digest = (digest ^ std::hash<Value>()(value)) * 1099511628211U + 1;
  return static_cast<std::int64_t>(digest);
}

std::vector<const Row*> oldest_first(const ResourceSpec& spec, std::span<const Row> rows) {
  std::vector<const Row*> ordered;
  for (const Row& row : rows) ordered.push_back(&row);
  if (spec.created_column.empty()) return ordered;
  const std::size_t created = spec.index_of(spec.column(spec.created_column));
  std::ranges::stable_sort(ordered, {}, [&](const Row* row) {
    return integer_in((*row)[created]).value_or(std::numeric_limits<std::int64_t>::max());
  });
  return ordered;
}

std::unordered_map<std::string, Known> load_known(Connection& connection, const RowBatch& batch) {
  const ResourceSpec& spec = spec_of(batch.resource);
  std::unordered_map<std::string, Known> known;
  SQLite::Statement& statement =
      connection.prepared(fmt::format("SELECT key, seq, digest, read_ns FROM {} WHERE scope = ?{}",
                                      table_of(spec), batch.complete ? "" : " AND key = ?"));
  statement.bind(1, batch.scope);
  const auto load = [&] {
    while (statement.executeStep()) {
      known[statement.getColumn("key").getString()] = {statement.getColumn("seq").getInt64(),
                                                       statement.getColumn("digest").getInt64(),
                                                       statement.getColumn("read_ns").getInt64()};
    }
    statement.reset();
  };
  if (batch.complete) {
    load();
    return known;
  }
  for (const Row& row : batch.rows) {
    statement.bind(2, key_of(spec, row));
    load();
  }
  return known;
}

// Call this before the row is written. The time is Ray's where it has one, and otherwise that of
// the read.
void note_state_change(Connection& connection, const ResourceSpec& spec, const Row& row,
                       std::int64_t seq, std::int64_t read_ms) {
  const auto value = [&](std::string_view name) {
    return name.empty() ? Value() : row[spec.index_of(spec.column(name))];
  };
  const bool is_live = integer_in(value("live")) == 1;
  const Value time = value(is_live ? (seq == 0 ? spec.created_column : "") : spec.ended_column);
  SQLite::Statement& add =
      connection.prepared(fmt::format("INSERT INTO state_changes SELECT ?1, '{}', ?2, ?3 WHERE ?3 "
                                      "IS NOT (SELECT {} FROM {} WHERE seq = ?4)",
                                      spec.name, spec.state_column, table_of(spec)));
  add.bind(1, integer_in(time).value_or(read_ms));
  bind_value(add, 2,
             spec.resource == Resource::Jobs && !text_in(value("submission_id")).empty()
                 ? value("submission_id")
                 : value(spec.id_column));
  bind_value(add, 3, value(spec.state_column));
  add.bind(4, seq);
  add.exec();
}

}  // namespace

void write_rows(Connection& connection, const RowBatch& batch, bool is_recording) {
  const ResourceSpec& spec = spec_of(batch.resource);
  const std::int64_t read_ns = unix_ns(batch.read_at);
  std::vector<std::size_t> stored;
  std::vector<std::string_view> names = {"seq", "scope", "key", "digest", "read_ns"};
  for (const Column& column : spec.columns) {
    if (column.has(column_flags::kComputed)) continue;
    stored.push_back(spec.index_of(column));
    names.push_back(column.name);
  }
  auto known = load_known(connection, batch);
  SQLite::Statement& put =
      connection.prepared(fmt::format("INSERT OR REPLACE INTO {} ({}) VALUES ({})", table_of(spec),
                                      join(names, ", "), placeholders(names.size())));
  for (const Row* row : oldest_first(spec, batch.rows)) {
    std::string key = key_of(spec, *row);
    // Two runtime environments may differ only in values that are masked.
    while (batch.complete && known[key].seen) key += '+';
    Known& before = known[key];
    before.seen = true;
    const std::int64_t digest = digest_of(*row);
    if (before.seq != 0 && (before.digest == digest || before.read_ns > read_ns)) continue;
    // A process or a finding has only two states, and its row has the times of both.
    if (is_recording && spec.find("last_state") != nullptr &&
        !spec.column(spec.state_column).has(column_flags::kNotInRay))
      note_state_change(connection, spec, *row, before.seq, read_ns / 1'000'000);
    put.reset();
    bind_value(put, 1, before.seq != 0 ? Value(before.seq) : Value());
    put.bind(2, batch.scope);
    put.bind(3, key);
    put.bind(4, digest);
    put.bind(5, read_ns);
    int index = 6;
    for (const std::size_t column : stored) bind_value(put, index++, (*row)[column]);
    put.exec();
  }
  for (const std::string& key : batch.unchanged) known.erase(key);
  for (const auto& [key, before] : known) {
    if (before.seen || before.read_ns > read_ns) continue;
    SQLite::Statement& remove = connection.prepared(
        fmt::format("DELETE FROM {} WHERE seq = ?{}", table_of(spec),
                    is_recording && spec.find("live") != nullptr ? " AND live" : ""));
    remove.bind(1, before.seq);
    remove.exec();
  }
}

std::int64_t trim_rows(Connection& connection, Resource resource, std::int64_t keep) {
  return connection.database().exec(fmt::format(
      "DELETE FROM {0} WHERE seq <= (SELECT seq FROM {0} ORDER BY seq DESC LIMIT 1 OFFSET {1})",
      table_of(spec_of(resource)), keep));
}

}  // namespace rayscope
