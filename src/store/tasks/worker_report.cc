#include "store/tasks/worker_report.h"

#include "base/json.h"
#include "base/text.h"
#include "model/task_ids.h"
#include "model/traceback.h"
#include "store/connection.h"
#include "store/tasks/task_writer.h"

namespace rayscope {
namespace {

// Ray names the span of a whole task "task::NAME", and those of its stages "task:STAGE".
constexpr std::string_view kWholeTask = "task::";
constexpr std::string_view kStage = "task:";

// What Ray raises in a task whose worker it stops, or that it cancels.
bool is_interruption(std::string_view type) {
  return type == "<class 'SystemExit'>" || type == "<class 'KeyboardInterrupt'>" ||
         type.ends_with("CancelledError'>");
}

}  // namespace

WorkerReport read_worker_report(Connection& connection, const std::vector<StoredSpan>& spans) {
  WorkerReport report;
  for (const StoredSpan& span : spans) {
    const std::string name = connection.text_by_id(span.name);
    if (!name.starts_with(kStage)) continue;
    const auto extra = parse_json(replace_all(connection.text_by_id(span.extra), kOwnIdMark, ""));
    if (!extra) continue;
    if (is_interruption(text_of(member(*extra, "type")))) return {};
    if (report.traceback.empty())
      report.traceback = without_colours(text_of(member(*extra, "traceback")));
    report.has_returned = report.has_returned || name == "task:store_outputs";
    if (!name.starts_with(kWholeTask)) continue;
    report.end_ms = span.end_ns / 1'000'000;
    report.name = name.substr(kWholeTask.size());
    report.function = text_of(member(*extra, "name"));
  }
  return report;
}

// Once the owner is gone, the worker's report is the best evidence, so it replaces the outcome that
// we inferred.
void TaskWriter::apply_worker_report(std::string_view task_id, StoredTask& task) {
  const WorkerReport report = read_worker_report(connection_, task.spans);
  if (report.end_ms == 0) return;
  auto& text = task.text;
  const bool has_raised = !report.traceback.empty();
  // Ray 2.54 pushes only some of a task's spans.
  task.dropped = !has_raised && !report.has_returned;
  if (task.dropped) return;
  task.transitions[kFinished] = has_raised ? 0 : report.end_ms;
  task.transitions[kFailed] = has_raised ? report.end_ms : 0;
  text[TaskText::ErrorType] = has_raised ? strings_.intern("TASK_EXECUTION_EXCEPTION") : 0;
  text[TaskText::ErrorMessage] = has_raised ? strings_.intern(report.traceback) : 0;
  if (text[TaskText::WorkerId] == 0) text[TaskText::WorkerId] = text[TaskText::ProfileComponentId];
  if (text[TaskText::Type] != 0) return;

  const std::string id = to_hex(task_id);
  const std::string actor_id = actor_id_in(id);
  const bool is_function = actor_id.empty() && !report.function.empty();
  text[TaskText::Name] = strings_.intern(report.name);
  text[TaskText::Function] =
      strings_.intern(is_function ? split(report.function, '.').back() : report.name);
  text[TaskText::Type] = strings_.intern(
      actor_id.empty()
          ? "NORMAL_TASK"
          : (id == constructor_task_id(actor_id) ? "ACTOR_CREATION_TASK" : "ACTOR_TASK"));
  if (!actor_id.empty()) text[TaskText::ActorId] = strings_.intern(actor_id);
}

}  // namespace rayscope
