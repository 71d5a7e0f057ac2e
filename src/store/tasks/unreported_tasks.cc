#include "store/tasks/unreported_tasks.h"

#include <SQLiteCpp/Column.h>

#include "base/text.h"
#include "store/blocks/task_scan.h"
#include "store/connection.h"
#include "store/schema.h"
#include "store/string_table.h"

namespace rayscope {
namespace {

std::vector<std::string> jobs_counted_where(Reader& reader, std::string_view condition) {
  SQLite::Statement statement(
      reader.connection().database(),
      fmt::format("SELECT DISTINCT job.text FROM task_counts t CROSS JOIN strings job ON job.id = "
                  "t.job_id WHERE {}",
                  condition));
  std::vector<std::string> job_ids;
  while (statement.executeStep()) job_ids.push_back(statement.getColumn(0).getString());
  return job_ids;
}

}  // namespace

std::vector<std::string> jobs_without_tail(Reader& reader) {
  return jobs_counted_where(
      reader,
      fmt::format("t.live = {} AND (SELECT text FROM strings WHERE id = t.type) = 'DRIVER_TASK'",
                  kOutcomeUnknown));
}

std::vector<std::string> jobs_with_undefined_tasks(Reader& reader) {
  return jobs_counted_where(reader,
                            "t.name = 0 AND t.type = 0 AND t.live = 1 AND (SELECT text FROM "
                            "strings WHERE id = t.state) = "
                            "'RUNNING'");
}

std::vector<Attempt> undefined_tasks(Reader& reader, const std::string& job_id,
                                     std::int64_t started_before_ms, std::size_t limit) {
  std::vector<Attempt> attempts;
  TaskFilter filter{.kinds = kinds(TaskKind::Started)};
  filter
      .where(TaskCondition::one_of(TaskField::of(TaskText::JobId),
                                   find_strings(reader.connection(), job_id)))
      .where(TaskCondition::is_null(TaskField::of(TaskText::Type)))
      .where(TaskCondition::one_of(TaskField::Inferred, {0}))
      .where({.field = TaskField::entry_into(kRunning), .most = started_before_ms - 1});
  for_each_task(reader.connection(), filter, [&](const TaskRef& task) {
    if (attempts.size() < limit)
      attempts.push_back(
          {id_of(task).bytes(), static_cast<std::int32_t>(task[TaskField::Attempt])});
  });
  return attempts;
}

}  // namespace rayscope
