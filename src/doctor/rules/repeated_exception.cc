#include "doctor/evidence/accounting.h"
#include "doctor/evidence/blame.h"
#include "doctor/rules.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

// A snapshot has only the newest failures, so in a flood none of them would ever be old enough.
constexpr std::int64_t kMostAwaited = 1000;

bool has_raised(const TaskFact& task) {
  return task.error_type == "TASK_EXECUTION_EXCEPTION";
}

// Until the worker's copy arrives, a cut traceback would look like a failure of another kind.
bool awaits_traceback(const Snapshot& snapshot, const TaskFact& task) {
  return !snapshot.has_ended && has_raised(task) && !task.raised.is_whole &&
         std::abs(snapshot.now_ms - task.end_ms) < kCauseDelayMs;
}

// The key by which failures are grouped. A task that fails with another task's exception has the
// original traceback at the end of its own, so both get the same key.
std::string kind_of(const TaskFact& task) {
  if (!has_raised(task)) return task.job_id + task.error_type;
  return task.job_id + (task.raised.type.empty() ? task.name : task.raised.type) +
         task.raised.place;
}

Finding describe(const Snapshot& snapshot, const Victims& victims) {
  const bool recovered = victims.have_recovered();
  Victims shown = victims;
  if (!recovered)
    std::erase_if(shown.tasks,
                  [](const TaskFact* task) { return task->retry == Retry::Succeeded; });
  // The shortest message belongs to a task that raised the exception and did not just pass it on.
  const TaskFact& example = **std::ranges::min_element(
      shown.tasks, {}, [](const TaskFact* task) { return task->error_message.size(); });
  const RaisedException raised =
      has_raised(example)
          ? example.raised
          : RaisedException{example.error_type, first_sentence(example.error_message)};
  const bool is_cut = has_raised(example) && raised.type.empty();
  Finding finding{
      .severity = shown.severity(Severity::Warning, snapshot),
      .summary = fmt::format("{} failed with {}{}{}.", shown.mention(),
                             raised.type.empty() ? raised.described() : raised.type,
                             raised.place.empty() ? "" : " at " + raised.place,
                             recovered ? "; Ray tried again" : ""),
      .evidence = {is_cut ? "Ray kept only the end of the error, and no log has the rest:"
                          : raised.line},
      .remedy = is_cut ? "Start the cluster with `rayscope run`, or raise "
                         "RAY_MAX_APPLICATION_ERROR_LENGTH on its nodes."
                       : fmt::format("`rayscope get task {}` has its error.",
                                     short_id(Resource::Tasks, example.id))};
  for (const std::string& line : last_lines(is_cut ? example.error_message : "", 3))
    finding.evidence.push_back("  " + line);
  if (!raised.code.empty()) finding.evidence.push_back("Raised by: " + raised.code);
  finding.evidence.push_back(
      fmt::format("The latest was {}.", how_long_ago(snapshot, shown.last_ms())));
  finding.add(example);
  shown.add_to(finding);
  finding.explained_tasks.insert(finding.explained_tasks.end(), victims.tasks.begin(),
                                 victims.tasks.end());
  return finding;
}

}  // namespace

Findings repeated_exception(const Snapshot& snapshot) {
  std::vector<const TaskFact*> tasks;
  for (const TaskFact& task : snapshot.failed) {
    if (blame_for(snapshot, task).cause == Cause::Exception) tasks.push_back(&task);
  }
  const auto is_awaited = [&](const TaskFact* task) { return awaits_traceback(snapshot, *task); };
  if (std::ranges::count_if(tasks, is_awaited) <= kMostAwaited) std::erase_if(tasks, is_awaited);
  return failures_by_kind(snapshot, tasks);
}

Findings failures_by_kind(const Snapshot& snapshot, const std::vector<const TaskFact*>& tasks) {
  std::map<std::string, Victims> groups;
  for (const TaskFact* task : tasks) groups[kind_of(*task)].tasks.push_back(task);
  Findings findings;
  for (const auto& [key, victims] : groups)
    findings.emplace_back(describe(snapshot, victims)).identity = key;
  return findings;
}

}  // namespace rayscope
