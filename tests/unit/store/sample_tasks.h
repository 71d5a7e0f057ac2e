#pragma once

#include "base/text.h"
#include "model/task.h"
#include "store/store.h"

namespace rayscope {

// An attempt that entered `state` at `time_ms`, as its owner pushes it.
inline TaskUpdate sample_task(int number, std::size_t state, std::int64_t time_ms = 1000,
                              const std::string& name = "f") {
  TaskUpdate task{.task_id = fmt::format("{:024}", number), .source = TaskSource::Pushed};
  task.text[TaskText::Name] = task.text[TaskText::Function] = name;
  task.text[TaskText::Type] = "NORMAL_TASK";
  task.text[TaskText::JobId] = "01000000";
  task.transitions[kSubmitted] = 1;
  task.transitions[state] = time_ms;
  return task;
}

inline Records stored_rows(Store& store, Resource resource,
                           const std::vector<std::string_view>& columns) {
  Records found;
  std::ignore = store.read(
      after(10s), [&](Reader& reader) { found = records(reader, {&spec_of(resource)}, columns); });
  return found;
}

// From the kept counts, so retired tasks are included. With a `flag`, only those for which it is
// true.
inline std::map<std::string, std::int64_t> counts_by_state(Store& store,
                                                           std::string_view flag = "") {
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  Selection tasks{&spec};
  if (!flag.empty()) tasks.where(flag, Operator::Equal, 1);
  std::map<std::string, std::int64_t> counts;
  std::ignore = store.read(after(10s), [&](Reader& reader) {
    for (const Group& group : reader.group(tasks, {&spec.column("state")}, nullptr, 100))
      counts[std::string(text_in(group.key[0]))] = group.count;
  });
  return counts;
}

}  // namespace rayscope
