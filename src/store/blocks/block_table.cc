#include "store/blocks/block_table.h"

#include <SQLiteCpp/Column.h>

#include "store/connection.h"

namespace rayscope {
namespace {

// The bytes must last until the statement has run.
void bind_bytes(SQLite::Statement& statement, int index, const std::string& bytes) {
  statement.bindNoCopy(index, bytes.data(), static_cast<int>(bytes.size()));
}

std::string bitmap_of(const std::bitset<kTasksPerStripe>& rows) {
  std::string bytes;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!rows[row]) continue;
    bytes.resize(row / 8 + 1);
    bytes.back() = static_cast<char>(static_cast<unsigned char>(bytes.back()) | 1U << row % 8);
  }
  return bytes;
}

BlockEntry read_entry(SQLite::Statement& statement, TaskKind kind) {
  int next = 0;
  const auto integer = [&] { return statement.getColumn(next++).getInt64(); };
  BlockEntry entry{.kind = kind, .stripe = integer(), .block = integer(), .tasks = integer()};
  for (BlockEntry::Bounds& bounds : entry.bounds) bounds = {integer(), integer()};
  const std::string_view removed = bytes_in(statement.getColumn(next));
  for (std::size_t row = 0; row < std::min(removed.size() * 8, entry.removed.size()); ++row)
    entry.removed[row] = (static_cast<unsigned char>(removed[row / 8]) >> row % 8 & 1U) != 0;
  return entry;
}

BlockEntry::Bounds bounds_of(const TaskBlock& block, TaskField::Field field) {
  BlockEntry::Bounds bounds;
  for (std::size_t row = 0; row < block.size(); ++row) {
    const std::int64_t value = block.value(field, row);
    if (value == kNull) continue;
    bounds = {bounds.least == kNull ? value : std::min(bounds.least, value),
              std::max(bounds.most, value)};
  }
  return bounds;
}

}  // namespace

std::vector<BlockEntry> BlockTable::entries(TaskKinds wanted, std::int64_t first,
                                            std::int64_t last) {
  static const std::string kSql =
      "SELECT stripe, block, tasks, first_created_ms, last_created_ms, first_started_ms, "
      "last_started_ms, first_ended_ms, last_ended_ms, removed FROM task_blocks "
      "WHERE kind = ? AND stripe BETWEEN ? AND ?";
  std::vector<BlockEntry> found;
  for (unsigned kind = 0; kind < kTaskKindCount; ++kind) {
    if ((wanted & kinds(kind)) == 0) continue;
    SQLite::Statement& statement = connection_.prepared(kSql);
    SQLite::bind(statement, kind, first, last);
    while (statement.executeStep())
      found.push_back(read_entry(statement, static_cast<TaskKind>(kind)));
  }
  std::ranges::stable_sort(found, {}, &BlockEntry::stripe);
  return found;
}

std::optional<std::int64_t> BlockTable::next_stripe(TaskKinds wanted, std::int64_t from,
                                                    bool descending) {
  static const std::string kBefore =
      "SELECT max(stripe) FROM task_blocks WHERE kind = ? AND stripe <= ?";
  static const std::string kAfter =
      "SELECT min(stripe) FROM task_blocks WHERE kind = ? AND stripe >= ?";
  std::optional<std::int64_t> nearest;
  for (unsigned kind = 0; kind < kTaskKindCount; ++kind) {
    if ((wanted & kinds(kind)) == 0) continue;
    SQLite::Statement& statement = connection_.prepared(descending ? kBefore : kAfter);
    SQLite::bind(statement, kind, from);
    statement.executeStep();
    if (const SQLite::Column stripe = statement.getColumn(0); stripe.isInteger()) {
      if (!nearest || descending == (stripe.getInt64() > *nearest)) nearest = stripe.getInt64();
    }
    statement.reset();
  }
  return nearest;
}

std::unique_ptr<TaskBlock> BlockTable::load(const BlockEntry& entry, ViewTime view_time) {
  static const std::string kColumns = "SELECT columns FROM task_block_data WHERE block = ?";
  static const std::string kSpans = "SELECT spans FROM task_block_data WHERE block = ?";
  const auto load_spans = [&connection = connection_, block = entry.block] {
    SQLite::Statement& statement = connection.prepared(kSpans);
    statement.bind(1, block);
    std::string spans(statement.executeStep() ? bytes_in(statement.getColumn(0)) : "");
    statement.reset();
    return spans;
  };
  SQLite::Statement& statement = connection_.prepared(kColumns);
  statement.bind(1, entry.block);
  auto block =
      std::make_unique<TaskBlock>(statement.executeStep() ? bytes_in(statement.getColumn(0)) : "",
                                  load_spans, entry.kind, view_time);
  statement.reset();
  return block;
}

std::uint64_t BlockTable::stripes_with(std::int64_t segment, std::int64_t text) {
  static const std::string kSql =
      "SELECT stripes FROM task_postings WHERE segment = ? AND text = ?";
  SQLite::Statement& statement = connection_.prepared(kSql);
  SQLite::bind(statement, segment, text);
  const std::int64_t stripes = statement.executeStep() ? statement.getColumn(0).getInt64() : 0;
  statement.reset();
  return static_cast<std::uint64_t>(stripes);
}

std::pair<BlockEntry, std::unique_ptr<TaskBlock>> BlockTable::insert(
    std::span<const TaskRow* const> rows) {
  PackedBlock packed = pack_block(rows);
  SQLite::Statement& data = connection_.prepared("INSERT INTO task_block_data VALUES (NULL, ?, ?)");
  bind_bytes(data, 1, packed.columns);
  bind_bytes(data, 2, packed.spans);
  data.exec();

  BlockEntry entry{.kind = rows.front()->kind,
                   .stripe = (*rows.front())[TaskField::Seq] / kTasksPerStripe,
                   .block = connection_.database().getLastInsertRowid(),
                   .tasks = std::ssize(rows)};
  auto block = std::make_unique<TaskBlock>(
      packed.columns, [spans = std::move(packed.spans)] { return spans; }, entry.kind, ViewTime());
  SQLite::Statement& add =
      connection_.prepared("INSERT INTO task_blocks VALUES (?, ?, ?, ?, x'', ?, ?, ?, ?, ?, ?)");
  SQLite::bind(add, static_cast<int>(entry.kind), entry.stripe, entry.block, entry.tasks);
  int next = 5;
  for (std::size_t i = 0; i < kBoundedFields.size(); ++i) {
    entry.bounds.at(i) = bounds_of(*block, kBoundedFields.at(i));
    add.bind(next++, entry.bounds.at(i).least);
    add.bind(next++, entry.bounds.at(i).most);
  }
  add.exec();
  return {entry, std::move(block)};
}

void BlockTable::update(const BlockEntry& entry) {
  const auto run = [&](const std::string& sql, const auto&... more) {
    SQLite::Statement& statement = connection_.prepared(sql);
    SQLite::bind(statement, static_cast<int>(entry.kind), entry.stripe, entry.block, more...);
    statement.exec();
  };
  if (entry.tasks > 0) {
    return run(
        "UPDATE task_blocks SET tasks = ?4, removed = CAST(?5 AS BLOB) "
        "WHERE kind = ?1 AND stripe = ?2 AND block = ?3",
        entry.tasks, bitmap_of(entry.removed));
  }
  run("DELETE FROM task_blocks WHERE kind = ?1 AND stripe = ?2 AND block = ?3");
  run("DELETE FROM task_block_data WHERE block = ?3");
}

void BlockTable::post(std::int64_t segment, std::int64_t text, std::uint64_t stripes) {
  static const std::string kSql =
      "INSERT INTO task_postings VALUES (?1, ?2, ?3) "
      "ON CONFLICT DO UPDATE SET stripes = stripes | ?3 WHERE stripes & ?3 != ?3";
  SQLite::Statement& statement = connection_.prepared(kSql);
  SQLite::bind(statement, segment, text, static_cast<std::int64_t>(stripes));
  statement.exec();
}

void BlockTable::clear_postings(std::int64_t segment) {
  SQLite::Statement& statement =
      connection_.prepared("DELETE FROM task_postings WHERE segment = ?");
  statement.bind(1, segment);
  statement.exec();
}

}  // namespace rayscope
