#include "state/tasks/task_tally.h"

#include "model/library.h"
#include "model/task_outcome.h"

namespace rayscope {

Selection tasks_that_went_wrong() {
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  Selection tasks{&spec,
                  {{&spec.column("error_type"),
                    Operator::NotEqual,
                    {std::string(kCancelled), std::string(kJobEnded), std::string(kDriverDied)}}}};
  return tasks.where("last_state", Operator::Equal, "FAILED")
      .where("type", Operator::NotEqual, "DRIVER_TASK");
}

std::map<std::string, TaskTally> tally_tasks(Reader& reader) {
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  const auto by = std::make_shared<const std::vector<const Column*>>(
      columns_named(spec, {"job_id", "func_or_class_name", "last_state", "error_type"}));
  const auto groups_of = [&](const Selection& selection) {
    std::vector<std::pair<Record, std::int64_t>> groups;
    for (Group& group : reader.group(selection, *by, nullptr, -1))
      groups.emplace_back(Record(by, std::move(group.key)), group.count);
    return groups;
  };
  const auto all = groups_of(Selection{&spec}.where("type", Operator::NotEqual, "DRIVER_TASK"));
  Bookkeeping bookkeeping;
  for (const auto& [key, count] : all)
    bookkeeping.note(key.text("job_id"), key.text("func_or_class_name"));
  std::map<std::string, TaskTally> tallies;
  for (const auto& [key, count] : all) {
    TaskTally& tally = tallies[key.text("job_id")];
    const std::string state = key.text("last_state");
    const std::string error_type = key.text("error_type");
    if (const std::string function = key.text("func_or_class_name");
        bookkeeping.has_task(key.text("job_id"), function)) {
      tally.bookkeeping += count;
      tally.bookkeeping_functions.insert(function);
    } else if (state == "FINISHED") {
      tally.finished += count;
    } else if (state != "FAILED") {
      tally.live += count;
    } else if (error_type == kCancelled) {
      tally.cancelled += count;
    } else {
      (was_left_behind(error_type) ? tally.left_behind : tally.failed) += count;
    }
  }
  for (const auto& [key, count] :
       groups_of(tasks_that_went_wrong().where("retried", Operator::Equal, 1))) {
    TaskTally& tally = tallies[key.text("job_id")];
    if (tally.bookkeeping_functions.contains(key.text("func_or_class_name"))) continue;
    tally.retried += count;
    tally.failed -= count;
  }
  return tallies;
}

}  // namespace rayscope
