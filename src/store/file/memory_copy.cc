#include "store/file/memory_copy.h"

#include <SQLiteCpp/Column.h>

#include <unordered_map>
#include <unordered_set>

#include "base/log.h"
#include "base/text.h"
#include "store/blocks/task_scan.h"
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

// Copies the blocks of all live tasks, of the latest failures, and of the latest tasks.
void copy_tasks(Connection& memory) {
  memory.execute(fmt::format(
      "{0} WHERE (1 << kind) & {1} OR block IN (SELECT block FROM (SELECT block, sum(tasks) OVER "
      "(ORDER BY stripe DESC) - tasks AS later FROM file.task_blocks WHERE (1 << kind) & {2}) "
      "WHERE later "
      "< {3}) OR stripe >= (SELECT max(stripe) FROM file.task_blocks) - {4};"
      "{5} WHERE block IN (SELECT block FROM main.task_blocks);"
      "{6} WHERE segment IN (SELECT stripe / {7} FROM main.task_blocks);"
      "{8}; {9}; UPDATE main.task_counts SET retired = stored + retired, stored = 0",
      copy_sql(memory, "task_blocks"), kLiveKinds, kFailureKinds, kMaxTasksInMemory,
      kMaxTasksInMemory / kTasksPerStripe, copy_sql(memory, "task_block_data"),
      copy_sql(memory, "task_postings"), kStripesPerSegment, copy_sql(memory, "task_counts"),
      copy_sql(memory, "task_steps")));
  TaskWriter tasks(memory);
  tasks.count_stored_again();
  tasks.note_as_retired(
      "(SELECT * FROM file.task_blocks WHERE block NOT IN (SELECT block FROM main.task_blocks))");
}

void append_rows(Connection& memory, Connection& file, const std::string& table,
                 std::string_view columns = "*",
                 const std::function<std::int64_t(int column, std::int64_t)>& convert = {}) {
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
      } else if (convert && column.isInteger()) {
        add.bind(i + 1, convert(i, column.getInt64()));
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
  TaskMerge(Connection& memory, Connection& file, TaskWriter& file_tasks)
      : memory_(memory), file_(file), file_tasks_(file_tasks), strings_(file) {}

  void merge_rows() {
    BlockWriter& in_file = file_tasks_.blocks();
    std::unordered_set<std::int64_t> in_memory;
    for_each_task(memory_, {}, [&](const TaskRef& task) {
      const TaskRow row = row_in_file(task.block->row(task.row));
      in_memory.insert(row[TaskField::Seq]);
      for (const TaskRow& before : in_file.attempts_of(id_of(row))) {
        if (before[TaskField::Attempt] != row[TaskField::Attempt]) continue;
        // If the seqs differ, memory has only a late report of this task, so the file's row stays.
        if (before[TaskField::Seq] != row[TaskField::Seq] || before == row) return;
      }
      in_file.put(row);
    });
    in_file.flush();
    // A live task that memory lacks has ended since, and memory has kept only its count.
    for_each_task(file_, {.kinds = kLiveKinds}, [&](const TaskRef& task) {
      if (!in_memory.contains(task[TaskField::Seq])) in_file.remove(task[TaskField::Seq]);
    });
  }

  void merge_counts() {
    file_.execute("DELETE FROM task_counts; DELETE FROM task_steps");
    append_rows(memory_, file_, "task_counts",
                fmt::format("{}, 0 AS stored, stored + retired AS retired, times",
                            join(kCountedColumns, ", ")),
                [&](int column, std::int64_t value) {
                  return column < std::ssize(kCountedStringColumns) ? id_in_file(value) : value;
                });
    append_rows(
        memory_, file_, "task_steps", "job_id, time_ms, finished, failed",
        [&](int column, std::int64_t value) { return column == 0 ? id_in_file(value) : value; });
    file_tasks_.count_stored_again();
    // Memory may have folded the counts of tasks that the file still has.
    for (const bool wholly : {false, true}) fold_task_counts_where(file_, "retired < 0", wholly);
    file_.execute("UPDATE task_counts SET retired = 0 WHERE retired < 0");
  }

 private:
  TaskRow row_in_file(TaskRow row) {
    StoredTask task = task_in(row);
    for (std::int64_t& text : task.text) text = id_in_file(text);
    for (StoredSpan& span : task.spans) {
      span.name = id_in_file(span.name);
      span.extra = id_in_file(span.extra);
    }
    store_in(row, task);
    row.values[TaskField::State] = id_in_file(row[TaskField::State]);
    return row;
  }

  std::int64_t id_in_file(std::int64_t id) {
    const auto [known, is_new] = ids_.try_emplace(id);
    if (is_new && id != 0) known->second = strings_.intern(memory_.text_by_id(id));
    return known->second;
  }

  Connection& memory_;
  Connection& file_;
  TaskWriter& file_tasks_;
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

void merge_into_file(Connection& memory, Connection& file, TaskWriter& file_tasks) {
  for (const std::string& table : whole_tables()) {
    file.execute("DELETE FROM " + table);
    append_rows(memory, file, table);
  }
  for (const char* table : kSeriesTables) append_rows(memory, file, table);
  append_rows(memory, file, "log_chunks", "file, offset, size, time_ms, packed");
  TaskMerge tasks(memory, file, file_tasks);
  tasks.merge_rows();
  tasks.merge_counts();
  file_tasks.clear_cached_texts();
}

}  // namespace rayscope
