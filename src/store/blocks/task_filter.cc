#include "store/blocks/task_filter.h"

namespace rayscope {

TaskCondition TaskCondition::one_of(TaskField::Field field, std::vector<std::int64_t> values) {
  if (values.empty()) return {.field = field, .least = 1, .most = 0};
  std::ranges::sort(values);
  return {field, values.front(), values.back(), std::move(values)};
}

void TaskFilter::keep_ids(std::vector<TaskId> wanted) {
  std::erase_if(wanted, [&](const TaskId& id) { return !holds_for(id); });
  std::ranges::sort(wanted);
  if (wanted.empty()) kinds = 0;
  if (!wanted.empty()) std::tie(least_id, most_id) = std::pair(wanted.front(), wanted.back());
  ids = std::move(wanted);
}

bool TaskFilter::tests_ids() const {
  const TaskFilter any;
  return ids || least_id != any.least_id || most_id != any.most_id;
}

}  // namespace rayscope
