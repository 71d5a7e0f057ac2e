#include "state/tasks/task_tally.h"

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
      columns_named(spec, {"job_id", "last_state", "error_type"}));
  std::map<std::string, TaskTally> tallies;
  for (const Group& group : reader.group(
           Selection{&spec}.where("type", Operator::NotEqual, "DRIVER_TASK"), *by, nullptr, -1)) {
    const Record key(by, group.key);
    TaskTally& tally = tallies[key.text("job_id")];
    const std::string state = key.text("last_state");
    const std::string error_type = key.text("error_type");
    if (state == "FINISHED") {
      tally.finished += group.count;
    } else if (state != "FAILED") {
      tally.live += group.count;
    } else if (error_type == kCancelled) {
      tally.cancelled += group.count;
    } else {
      (was_left_behind(error_type) ? tally.left_behind : tally.failed) += group.count;
    }
  }
  for (const Group& group :
       reader.group(tasks_that_went_wrong().where("retried", Operator::Equal, 1),
                    {&spec.column("job_id")}, nullptr, -1)) {
    const Value& job_id = group.key.front();
    TaskTally& tally = tallies[std::string(text_in(job_id))];
    tally.retried = group.count;
    tally.failed -= group.count;
  }
  return tallies;
}

}  // namespace rayscope
