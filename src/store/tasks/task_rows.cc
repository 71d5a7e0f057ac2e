#include "store/tasks/task_rows.h"

#include <sqlite3.h>

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "store/connection.h"

namespace rayscope {
namespace {

constexpr std::array<std::string_view, 9> kIndexedColumns = {
    "name", "func_or_class_name", "type", "job_id", "parent_task_id", "actor_id", "state",
    "live", "end_time_ms"};

std::int64_t end_time(const StoredTask& task) {
  return task.ended() ? task.transitions[task.state()] : 0;
}

// In the same order.
std::array<std::int64_t, kIndexedColumns.size()> indexed_values(const StoredTask& task) {
  const auto& text = task.text;
  return {text[TaskText::Name],
          text[TaskText::Function],
          text[TaskText::Type],
          text[TaskText::JobId],
          text[TaskText::ParentTaskId],
          text[TaskText::ActorId],
          static_cast<std::int64_t>(task.state()),
          task.liveness(),
          end_time(task)};
}

// In the order in which they are read, and bound from ?2 on.
std::vector<std::string_view> merged_columns() {
  std::vector<std::string_view> columns(TaskText::kColumns.begin(), TaskText::kColumns.end());
  columns.insert(columns.end(), TaskNumber::kColumns.begin(), TaskNumber::kColumns.end());
  columns.insert(columns.end(), {"transitions", "spans", "pushed", "inferred", "dropped"});
  return columns;
}

std::vector<std::string_view> saved_columns() {
  std::vector<std::string_view> columns = merged_columns();
  columns.insert(columns.end(),
                 {"state", "live", "end_time_ms", "creation_time_ms", "start_time_ms"});
  return columns;
}

std::string insert_sql() {
  const auto columns = saved_columns();
  return fmt::format("INSERT INTO task_rows (seq, {}, task_id, attempt_number) VALUES ({})",
                     join(columns, ", "),
                     join(std::vector<std::string>(columns.size() + 3, "?"), ", "));
}

// SQLite rewrites the index of every column that is set, even to the value that it has.
// `changed` has a bit for each of kIndexedColumns.
std::string update_sql(std::uint32_t changed) {
  std::vector<std::string> settings;
  int place = 1;
  for (const std::string_view column : saved_columns()) {
    ++place;
    const std::size_t bit = std::ranges::find(kIndexedColumns, column) - kIndexedColumns.begin();
    if (bit == kIndexedColumns.size() || (changed >> bit & 1U) != 0)
      settings.push_back(fmt::format("{} = ?{}", column, place));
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
                    join(merged_columns(), ", ")));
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
  for (bool* flag : {&found.task.pushed, &found.task.inferred, &found.task.dropped})
    *flag = sqlite3_column_int(row, index++) != 0;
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
  const auto old_values = indexed_values(before.task);
  const auto new_values = indexed_values(task);
  std::uint32_t changed = 0;
  for (std::size_t bit = 0; bit < new_values.size(); ++bit)
    changed |= (old_values[bit] != new_values[bit] ? 1U : 0U) << bit;
  Statement& statement = updates_[changed];
  if (!statement) statement = prepare(update_sql(changed));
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
  for (const bool flag : {task.pushed, task.inferred, task.dropped}) bind(flag ? 1 : 0);
  bind(state);
  bind(task.liveness());
  bind_or_null(end_time(task));
  bind_or_null(task.transitions[kSubmitted]);
  bind_or_null(task.transitions[kRunning]);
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
