// The part of Reader that reads how long tasks took, and when.

#include <SQLiteCpp/Column.h>

#include "base/format.h"
#include "store/query/reader.h"
#include "store/query/task_select.h"
#include "store/string_table.h"
#include "store/tasks/packing.h"

namespace rayscope {
namespace {

constexpr std::size_t kMostRememberedGroups = 100'000;

// kNull if no task has this type.
std::int64_t id_of_type(Connection& connection, std::string_view type) {
  for (const std::int64_t id : find_strings(connection, type)) {
    if (connection.text_by_id(id) == type) return id;
  }
  return kNull;
}

TaskSteps steps_in(const TaskRef& task) {
  const auto time = [&](std::size_t state) {
    return value_or_zero(task, TaskField::entry_into(state));
  };
  const std::int64_t failed = time(kFailed);
  return {time(kSubmitted), time(kReady), time(kSent), time(kRunning),
          failed != 0 ? failed : time(kFinished)};
}

}  // namespace

void Reader::add_times(const Selection& selection, const Column& by,
                       const std::function<TaskTimes&(const Value&)>& times_of) {
  const bool from_counts = counts_retired(selection, {&by}) && connection_.has_task_blocks();
  const std::int64_t actor_task = id_of_type(connection_, "ACTOR_TASK");
  WhereClause where(connection_, selection, from_counts ? Searching::TaskCounts : Searching::Rows);
  if (const auto field = TaskField::of_column(by.name); field && where.whole_task_filter()) {
    where.whole_task_filter()->kinds &= ~kLiveKinds;
    std::unordered_map<std::int64_t, TaskTimes*> groups;
    return visit_tasks(connection_, where, [&](std::span<const TaskRef> tasks) {
      if (groups.size() > kMostRememberedGroups) groups.clear();
      for (const TaskRef& task : tasks) {
        TaskTimes*& times = groups[task[*field]];
        if (times == nullptr) times = &times_of(value_of(*field, task[*field]));
        times->add(steps_in(task), task[TaskField::of(TaskText::Type)] == actor_task);
      }
    });
  }
  const std::vector<ColumnSql> key = describe(*selection.spec, {&by});
  SQLite::Statement rows(
      connection_.database(),
      fmt::format("SELECT {}, t.type, {} t WHERE {} AND t.live = 0", key.front().stored,
                  from_counts ? "t.times FROM task_counts" : "t.transitions FROM task_rows",
                  where.sql()));
  where.bind(rows);
  while (rows.executeStep()) {
    TaskTimes& times = times_of(read_row(rows, key).front());
    const std::string_view packed = bytes_in(rows.getColumn(2));
    if (from_counts) {
      times.add(TaskTimes::unpack(packed));
    } else {
      times.add(steps_of(unpack_transitions(packed)), rows.getColumn(1).getInt64() == actor_task);
    }
  }
}

std::optional<std::vector<TaskStep>> Reader::kept_steps(const Selection& selection,
                                                        std::int64_t from_ms) {
  if (!connection_.has_task_blocks()) return std::nullopt;
  std::optional<std::vector<std::int64_t>> jobs;
  for (const Filter& filter : selection.filters) {
    if (filter.column->name == "type" && filter.op == Operator::NotEqual &&
        filter.values == std::vector<Value>{"DRIVER_TASK"})
      continue;
    if (filter.column->name != "job_id" || filter.op != Operator::Equal || jobs)
      return std::nullopt;
    jobs.emplace();
    for (const Value& job : filter.values)
      std::ranges::copy(find_strings(connection_, text_in(job)), std::back_inserter(*jobs));
  }
  return read_task_steps(connection_, from_ms, jobs);
}

void Reader::scan_runs(const Selection& selection,
                       const std::function<void(const TaskRun&)>& visit) {
  const std::int64_t constructor = id_of_type(connection_, "ACTOR_CREATION_TASK");
  const std::int64_t call = id_of_type(connection_, "ACTOR_TASK");
  const std::int64_t driver = id_of_type(connection_, "DRIVER_TASK");
  WhereClause where(connection_, selection);
  visit_tasks(connection_, where, [&](std::span<const TaskRef> tasks) {
    for (const TaskRef& task : tasks) {
      const auto text = [&](TaskText::Field field) {
        return value_or_zero(task, TaskField::of(field));
      };
      TaskRun run{.steps = steps_in(task),
                  .position = task[TaskField::Seq],
                  .id_hash = id_of(task).hash(),
                  .has_failed = task[TaskField::entry_into(kFailed)] != kNull,
                  .was_retried = was_retried(task),
                  .name = text(TaskText::Name),
                  .function = text(TaskText::Function),
                  .job = text(TaskText::JobId),
                  .parent = text(TaskText::ParentTaskId),
                  .actor = text(TaskText::ActorId),
                  .node = text(TaskText::NodeId),
                  .worker = text(TaskText::WorkerId),
                  .resources = text(TaskText::RequiredResources),
                  .runtime_env = text(TaskText::RuntimeEnvInfo),
                  .error_type = text(TaskText::ErrorType)};
      const TextId type = text(TaskText::Type);
      if (type == constructor) run.type = TaskRun::Type::Constructor;
      if (type == call) run.type = TaskRun::Type::ActorCall;
      if (type == driver) run.type = TaskRun::Type::Driver;
      visit(run);
    }
  });
}

}  // namespace rayscope
