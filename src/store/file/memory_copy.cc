#include "store/file/memory_copy.h"

#include <SQLiteCpp/Column.h>

#include <unordered_map>

#include "base/log.h"
#include "base/text.h"
#include "store/file/store_file.h"
#include "store/schema.h"
#include "store/tasks/task_counts.h"

namespace rayscope {
namespace {

// The tables that are copied into memory completely, and that replace the file's on the way back.
std::vector<std::string> whole_tables() {
  std::vector<std::string> tables = {"facts", "log_folders", "log_files"};
  for (const ResourceSpec& spec : all_resources()) {
    if (spec.resource != Resource::Tasks) tables.push_back(table_of(spec));
  }
  return tables;
}

// The start of a statement that copies a table of the attached file into memory.
std::string copy_sql(Connection& memory, const std::string& table) {
  std::vector<std::string> names;
  for (SchemaColumn& column : columns_of_table(memory, table))
    names.push_back(std::move(column.name));
  return fmt::format("INSERT OR IGNORE INTO main.{0} ({1}) SELECT {1} FROM file.{0}", table,
                     join(names, ", "));
}

// Moves the tasks that have rows from `retired` to `stored`. Beforehand, `retired` must count all.
void count_stored_tasks(Connection& connection) {
  connection.execute(fmt::format(
      "INSERT INTO main.task_counts SELECT ifnull({0}, 0), count(*), -count(*) FROM main.task_rows "
      "WHERE true GROUP BY {1} ON CONFLICT DO UPDATE SET stored = stored + excluded.stored, "
      "retired = retired + excluded.retired",
      join(kCountedColumns, ", 0), ifnull("), join(kCountedColumns, ", ")));
}

void copy_tasks(Connection& memory) {
  TaskWriter tasks(memory);
  memory.execute(fmt::format(
      "{0} WHERE live = 1; {0} WHERE {1} ORDER BY seq DESC LIMIT {2};"
      "{0} WHERE seq > (SELECT max(seq) FROM file.task_rows) - {2};"
      "INSERT INTO main.task_counts SELECT {3}, 0, stored + retired FROM file.task_counts",
      copy_sql(memory, "task_rows"), tasks.ended_as(TaskEnding::Failed), kMaxTasksInMemory,
      join(kCountedColumns, ", ")));
  count_stored_tasks(memory);
  tasks.note_as_retired("file.task_rows", "seq NOT IN (SELECT seq FROM main.task_rows)");
}

void append_rows(Connection& memory, Connection& file, const std::string& table,
                 std::string_view columns = "*") {
  SQLite::Statement rows(memory.database(), fmt::format("SELECT {} FROM {}", columns, table));
  const int count = rows.getColumnCount();
  std::vector<std::string_view> names;
  for (int i = 0; i < count; ++i) names.emplace_back(rows.getColumnName(i));
  SQLite::Statement add(file.database(), fmt::format("INSERT INTO {} ({}) VALUES ({})", table,
                                                     join(names, ", "), placeholders(count)));
  while (rows.executeStep()) {
    for (int i = 0; i < count; ++i) {
      if (const SQLite::Column column = rows.getColumn(i); column.isBlob()) {
        add.bind(i + 1, column.getBlob(), column.getBytes());
      } else {
        bind_value(add, i + 1, read_value(rows, i));
      }
    }
    add.exec();
    add.reset();
  }
}

// Merges the tasks in memory into the file. The two strings tables no longer agree on ids, so each
// text is looked up again in the file.
class TaskMerge {
 public:
  TaskMerge(Connection& memory, Connection& file) : memory_(memory), file_(file), strings_(file) {}

  void merge_rows() {
    TaskRows in_memory(memory_);
    TaskRows in_file(file_);
    SQLite::Statement keys(memory_.database(),
                           "SELECT task_id, attempt_number, state FROM task_rows ORDER BY seq");
    while (keys.executeStep()) {
      const TaskUpdate key{keys.getColumn("task_id").getString(),
                           keys.getColumn("attempt_number").getInt()};
      auto [seq, task] = in_memory.load(key);
      for (std::int64_t& text : task.text) text = id_in_file(text);
      for (StoredSpan& span : task.spans) {
        span.name = id_in_file(span.name);
        span.extra = id_in_file(span.extra);
      }
      const std::int64_t state = id_in_file(keys.getColumn("state").getInt64());
      const TaskRows::Found before = in_file.load(key);
      if (before.seq == 0) in_file.insert(seq, key, task, state);
      // If the seqs differ, memory has only a late report of this task, so the file's row stays.
      if (before.seq == seq && before.task != task) in_file.update(before, task, state);
    }
  }

  // Such a task has ended since, and memory has kept only its count.
  void remove_live_rows_that_memory_lacks() {
    SQLite::Statement live(file_.database(), "SELECT seq FROM task_rows WHERE live = 1");
    while (live.executeStep()) {
      const std::int64_t seq = live.getColumn(0).getInt64();
      SQLite::Statement& known = memory_.prepared("SELECT 1 FROM task_rows WHERE seq = ?");
      known.bind(1, seq);
      if (known.executeStep()) continue;
      SQLite::Statement& remove = file_.prepared("DELETE FROM task_rows WHERE seq = ?");
      remove.bind(1, seq);
      remove.exec();
    }
  }

  void merge_counts() {
    const std::string add_sql = fmt::format("INSERT INTO task_counts VALUES ({}, 0, ?)",
                                            placeholders(kCountedColumns.size()));
    file_.execute("DELETE FROM task_counts");
    SQLite::Statement totals(
        memory_.database(),
        fmt::format("SELECT {}, stored + retired FROM task_counts", join(kCountedColumns, ", ")));
    while (totals.executeStep()) {
      SQLite::Statement& add = file_.prepared(add_sql);
      for (int i = 0; i < totals.getColumnCount(); ++i) {
        const std::int64_t value = totals.getColumn(i).getInt64();
        add.bind(i + 1, i < std::ssize(kCountedStringColumns) ? id_in_file(value) : value);
      }
      add.exec();
    }
    count_stored_tasks(file_);
    // Memory may have folded the counts of tasks that the file still has.
    for (const bool wholly : {false, true}) fold_task_counts_where(file_, "retired < 0", wholly);
    file_.execute("UPDATE task_counts SET retired = 0 WHERE retired < 0");
  }

 private:
  std::int64_t id_in_file(std::int64_t id) {
    const auto [known, is_new] = ids_.try_emplace(id);
    if (is_new && id != 0) known->second = strings_.intern(memory_.text_by_id(id));
    return known->second;
  }

  Connection& memory_;
  Connection& file_;
  StringTable strings_;
  std::unordered_map<std::int64_t, std::int64_t> ids_;
};

}  // namespace

bool copy_into_memory(const std::string& path, Connection& memory) {
  bool is_whole = true;
  try {
    SQLite::Statement attach(memory.database(), "ATTACH ? AS file");
    attach.bind(1, path);
    attach.exec();
    memory.execute("BEGIN; INSERT OR REPLACE INTO main.strings SELECT * FROM file.strings");
    for (const std::string& table : whole_tables()) memory.execute(copy_sql(memory, table));
    copy_tasks(memory);
    memory.reset_statements();
    memory.execute("COMMIT");
  } catch (const SQLite::Exception& error) {
    log_error("cannot read {}: {}", path, error.what());
    memory.reset_statements();
    memory.database().tryExec("ROLLBACK");
    is_whole = false;
  }
  memory.database().tryExec("DETACH file");
  return is_whole;
}

void merge_into_file(Connection& memory, Connection& file) {
  for (const std::string& table : whole_tables()) {
    file.execute("DELETE FROM " + table);
    append_rows(memory, file, table);
  }
  for (const char* table : kSeriesTables) append_rows(memory, file, table);
  append_rows(memory, file, "log_chunks", "file, offset, size, time_ms, packed");
  TaskMerge tasks(memory, file);
  tasks.merge_rows();
  tasks.remove_live_rows_that_memory_lacks();
  tasks.merge_counts();
}

}  // namespace rayscope
