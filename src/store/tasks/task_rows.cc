#include "store/tasks/task_rows.h"

#include <sqlite3.h>

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/schema.h"

namespace rayscope {
namespace {

// The columns that update() compares, so that it can leave unchanged indexed columns alone.
constexpr std::size_t kComparedColumns = TaskText::kColumns.size() + 1 + kDerivedTaskColumns.size();
static_assert(kComparedColumns <= 64, "each needs a bit of a ColumnBits");

std::vector<std::string_view> compared_columns() {
  std::vector<std::string_view> columns(TaskText::kColumns.begin(), TaskText::kColumns.end());
  columns.emplace_back("state");
  for (const auto& column : kDerivedTaskColumns) columns.push_back(column.name);
  return columns;
}

// Sets a bit for each of compared_columns() that differs.
TaskRows::ColumnBits differences(const StoredTask& before, const StoredTask& after) {
  TaskRows::ColumnBits bits = 0;
  unsigned next = 0;
  const auto add = [&](bool differs) { bits |= TaskRows::ColumnBits{differs} << next++; };
  for (std::size_t i = 0; i < before.text.size(); ++i) add(before.text[i] != after.text[i]);
  add(before.state() != after.state());
  for (const auto& column : kDerivedTaskColumns)
    add(column.value_of(before) != column.value_of(after));
  return bits;
}

TaskRows::ColumnBits indexed_columns() {
  static const TaskRows::ColumnBits kBits = [] {
    TaskRows::ColumnBits bits = 0;
    unsigned next = 0;
    for (const std::string_view column : compared_columns())
      bits |= TaskRows::ColumnBits{is_in_task_index(column)} << next++;
    return bits;
  }();
  return kBits;
}

// The columns that hold a StoredTask, in the order in which load() reads them.
std::vector<std::string_view> loaded_columns() {
  std::vector<std::string_view> columns(TaskText::kColumns.begin(), TaskText::kColumns.end());
  columns.insert(columns.end(), TaskNumber::kColumns.begin(), TaskNumber::kColumns.end());
  columns.insert(columns.end(), {"transitions", "spans"});
  for (const TaskFlag& flag : kTaskFlags) columns.push_back(flag.name);
  return columns;
}

// The columns in the order in which save() binds them, from ?2 on.
std::vector<std::string_view> saved_columns() {
  std::vector<std::string_view> columns = loaded_columns();
  columns.emplace_back("state");
  for (const auto& column : kDerivedTaskColumns) columns.push_back(column.name);
  return columns;
}

std::string insert_sql() {
  const auto columns = saved_columns();
  return fmt::format("INSERT INTO task_rows (seq, {}, task_id, attempt_number) VALUES ({})",
                     join(columns, ", "), placeholders(columns.size() + 3));
}

// SQLite rewrites the index of every column that is set, even to the value that it already has, so
// the statement leaves out the `skipped` columns.
std::string update_sql(TaskRows::ColumnBits skipped) {
  const std::vector<std::string_view> compared = compared_columns();
  std::vector<std::string> settings;
  int parameter = 1;
  for (const std::string_view column : saved_columns()) {
    ++parameter;
    const std::size_t bit = std::ranges::find(compared, column) - compared.begin();
    if (bit == compared.size() || (skipped >> bit & 1U) == 0)
      settings.push_back(fmt::format("{} = ?{}", column, parameter));
  }
  return fmt::format("UPDATE task_rows SET {} WHERE seq = ?1", join(settings, ", "));
}

std::string_view blob_at(sqlite3_stmt* statement, int index) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, index));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement, index))};
}

// The bytes must last until the statement has run.
void bind_blob(sqlite3_stmt* statement, int index, const std::string& bytes) {
  sqlite3_bind_blob(statement, index, bytes.data(), static_cast<int>(bytes.size()), SQLITE_STATIC);
}

}  // namespace

void TaskRows::Finalize::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

TaskRows::Found TaskRows::load(const TaskUpdate& of) {
  if (!select_) {
    select_ = prepare(
        fmt::format("SELECT seq, {} FROM task_rows WHERE task_id = ? AND attempt_number = ?",
                    join(loaded_columns(), ", ")));
  }
  sqlite3_stmt* const row = select_.get();
  bind_blob(row, 1, of.task_id);
  sqlite3_bind_int(row, 2, of.attempt);
  Found found;
  if (!step(row)) return found;
  int index = 0;
  found.seq = sqlite3_column_int64(row, index++);
  for (std::int64_t& text : found.task.text) text = sqlite3_column_int64(row, index++);
  for (auto& number : found.task.number) {
    if (sqlite3_column_type(row, index) != SQLITE_NULL) number = sqlite3_column_int64(row, index);
    ++index;
  }
  found.task.transitions = unpack_transitions(blob_at(row, index++));
  found.task.spans = unpack_spans(blob_at(row, index++));
  for (const TaskFlag& flag : kTaskFlags)
    found.task.*flag.member = sqlite3_column_int(row, index++) != 0;
  sqlite3_reset(row);
  return found;
}

void TaskRows::insert(std::int64_t seq, const TaskUpdate& of, const StoredTask& task,
                      std::int64_t state) {
  if (!insert_) insert_ = prepare(insert_sql());
  const int last = sqlite3_bind_parameter_count(insert_.get());
  bind_blob(insert_.get(), last - 1, of.task_id);
  sqlite3_bind_int(insert_.get(), last, of.attempt);
  save(insert_.get(), seq, task, state);
}

void TaskRows::update(const Found& before, const StoredTask& task, std::int64_t state) {
  const ColumnBits skipped = indexed_columns() & ~differences(before.task, task);
  Statement& statement = updates_[skipped];
  if (!statement) statement = prepare(update_sql(skipped));
  save(statement.get(), before.seq, task, state);
}

void TaskRows::save(sqlite3_stmt* statement, std::int64_t seq, const StoredTask& task,
                    std::int64_t state) {
  int index = 1;
  const auto bind = [&](std::int64_t value) { sqlite3_bind_int64(statement, index++, value); };
  const auto bind_null = [&] { sqlite3_bind_null(statement, index++); };
  const auto bind_or_null = [&](std::int64_t value) { value != 0 ? bind(value) : bind_null(); };
  bind(seq);
  for (const std::int64_t text : task.text) bind_or_null(text);
  for (const auto& number : task.number) number ? bind(*number) : bind_null();
  const std::string transitions = pack_transitions(task.transitions);
  const std::string spans = pack_spans(task.spans);
  bind_blob(statement, index++, transitions);
  bind_blob(statement, index++, spans);
  for (const TaskFlag& flag : kTaskFlags) bind(task.*flag.member ? 1 : 0);
  bind(state);
  for (const auto& column : kDerivedTaskColumns)
    column.zero_is_null ? bind_or_null(column.value_of(task)) : bind(column.value_of(task));
  step(statement);
}

TaskRows::Statement TaskRows::prepare(const std::string& sql) {
  sqlite3* const database = connection_.database().getHandle();
  sqlite3_stmt* statement = nullptr;
  const int code = sqlite3_prepare_v2(database, sql.c_str(), -1, &statement, nullptr);
  if (code != SQLITE_OK) throw SQLite::Exception(database, code);
  return Statement(statement);
}

// Resets the statement unless it has a row.
bool TaskRows::step(sqlite3_stmt* statement) {
  if (sqlite3_step(statement) == SQLITE_ROW) return true;
  const int code = sqlite3_reset(statement);
  if (code != SQLITE_OK) throw SQLite::Exception(connection_.database().getHandle(), code);
  return false;
}

}  // namespace rayscope
