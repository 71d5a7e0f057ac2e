#pragma once

#include <map>

#include "store/query/reader.h"

namespace rayscope {

// Attempts, each counted once. Only `finished` and `failed` enter a success rate.
struct TaskTally {
  std::int64_t finished = 0;
  std::int64_t failed = 0;
  std::int64_t retried = 0;  // failed, and another attempt followed
  std::int64_t cancelled = 0;
  std::int64_t left_behind = 0;  // by a driver that ended
  std::int64_t live = 0;

  std::int64_t all() const { return finished + failed + retried + cancelled + left_behind + live; }
};

// By job id, with the tasks that retention has deleted.
std::map<std::string, TaskTally> tally_tasks(Reader& reader);

// The FAILED attempts that were neither cancelled nor left behind.
Selection tasks_that_went_wrong();

}  // namespace rayscope
