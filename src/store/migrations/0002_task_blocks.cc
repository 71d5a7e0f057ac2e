// Format 1 has a row for each attempt in the table task_rows. Format 2 keeps tasks in blocks, and
// shows those to SQL under the same name. It also keeps their times and their counts over time, and
// counts earlier attempts apart.

#include "base/format.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/file/store_file.h"
#include "store/migrations/migration.h"
#include "store/query/task_select.h"
#include "store/schema.h"
#include "store/tasks/task_counts.h"
#include "store/tasks/task_writer.h"

namespace rayscope {
namespace {

// Shows the old table with every column that task_rows has now.
void view_old_tasks(Connection& connection, const std::string& table, std::string_view view) {
  const std::vector<SchemaColumn> present = columns_of_table(connection, table);
  const auto has_later_attempt = [&](std::string_view condition) {
    return fmt::format(
        "old.type IS NOT (SELECT id FROM main.strings WHERE text = 'ACTOR_CREATION_TASK') AND "
        "EXISTS (SELECT 1 FROM main.{} t WHERE t.task_id = old.task_id AND "
        "t.attempt_number > old.attempt_number AND {})",
        table, condition);
  };
  std::string added = fmt::format("{} AS followed, {} AS superseded", has_later_attempt("true"),
                                  has_later_attempt(visible_rows(spec_of(Resource::Tasks))));
  for (std::size_t field = TaskField::FirstText; field < TaskField::FirstTransition; ++field) {
    if (std::ranges::count(present, TaskField::name_of(field), &SchemaColumn::name) == 0)
      added += fmt::format(", NULL AS {}", TaskField::name_of(field));
  }
  connection.execute(
      fmt::format("CREATE TEMP VIEW {} AS SELECT *, {} FROM main.{} old", view, added, table));
}

void move_tasks_into_blocks(Connection& connection) {
  view_old_tasks(connection, "old_task_rows", "old_tasks");
  connection.execute(
      "INSERT INTO task_counts SELECT name, func_or_class_name, type, job_id, error_type, state, "
      "live, 0, 0, stored, retired, NULL FROM old_task_counts");
  {
    TaskWriter tasks(connection);
    SQLite::Statement rows(
        connection.database(),
        fmt::format("SELECT {} FROM old_tasks t ORDER BY seq", whole_task_columns()));
    while (rows.executeStep()) {
      if (auto row = read_whole_task(rows)) tasks.add_counted(*std::move(row));
    }
    tasks.flush();
  }
  add_to_fact(
      connection, kUntimedTasksFact,
      connection.number("SELECT sum(retired) FROM task_counts WHERE live = 0 AND type > 0"));
  connection.reset_statements();
  connection.execute("DROP VIEW old_tasks; DROP TABLE old_task_rows; DROP TABLE old_task_counts");
}

const RegisterMigration kTaskBlocks(kTaskBlocksStep,
                                    {.upgrade =
                                         [](Connection& connection) {
                                           connection.reset_statements();
                                           connection.execute(
                                               "ALTER TABLE task_rows RENAME TO old_task_rows;"
                                               "ALTER TABLE task_counts RENAME TO old_task_counts");
                                         },
                                     .add_views =
                                         [](Connection& connection) {
                                           view_old_tasks(connection, "task_rows", "task_rows");
                                           connection.set_has_task_blocks(false);
                                         },
                                     .finish = move_tasks_into_blocks});

}  // namespace
}  // namespace rayscope
