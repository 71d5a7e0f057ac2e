#include <unordered_map>

#include "doctor/blame.h"
#include "doctor/rules.h"
#include "model/short_id.h"

namespace rayscope {

// A task that fails on another's exception has that one's traceback at its end, and so joins its
// group.
Findings repeated_exception(const Snapshot& snapshot) {
  std::map<std::string, Victims> groups;
  // Thousands of tasks often share a few messages.
  std::unordered_map<std::string_view, std::string> kinds;
  for (const TaskFact& task : snapshot.failed) {
    if (blame_for(snapshot, task).cause != Cause::Exception) continue;
    const bool is_python = task.error_type == "TASK_EXECUTION_EXCEPTION";
    if (is_python && !kinds.contains(task.error_message)) {
      const RaisedException raised = parse_exception(task.error_message);
      kinds[task.error_message] = raised.type + raised.place;
    }
    groups[task.job_id + (is_python ? kinds[task.error_message] : task.error_type)].tasks.push_back(
        &task);
  }
  Findings findings;
  for (auto& [key, victims] : groups) {
    const bool recovered = victims.have_recovered();
    if (!recovered)
      std::erase_if(victims.tasks,
                    [](const TaskFact* task) { return task->retry == Retry::Succeeded; });
    // The shortest message is that of a task which raised it itself.
    const TaskFact& example = **std::ranges::min_element(
        victims.tasks, {}, [](const TaskFact* task) { return task->error_message.size(); });
    const bool is_python = example.error_type == "TASK_EXECUTION_EXCEPTION";
    const RaisedException raised =
        is_python ? parse_exception(example.error_message)
                  : RaisedException{example.error_type, first_sentence(example.error_message)};
    const std::string place = raised.place.empty() ? "" : " at " + raised.place;
    Finding& finding = findings.emplace_back(
        Finding{.severity = victims.severity(Severity::Warning, snapshot),
                .summary = fmt::format("{} failed with {}{}{}.", victims.mention(), raised.type,
                                       place, recovered ? "; Ray tried again" : ""),
                .evidence = {raised.line},
                .remedy = fmt::format("`rayscope get task {}` has the whole traceback.",
                                      short_id(Resource::Tasks, example.id))});
    if (!raised.code.empty()) finding.evidence.push_back("Raised by: " + raised.code);
    finding.evidence.push_back(
        fmt::format("The latest was {} ago.", time_between(victims.last_ms(), snapshot.now_ms)));
    finding.add(example);
    victims.add_to(finding);
  }
  return findings;
}

}  // namespace rayscope
