#pragma once

#include <map>
#include <set>

#include "store/query/reader.h"

namespace rayscope {

// Each attempt is counted in one field. A success rate uses only `finished` and `failed`.
struct TaskTally {
  std::int64_t finished = 0;
  std::int64_t failed = 0;
  std::int64_t retried = 0;  // failed, and another attempt followed
  std::int64_t cancelled = 0;
  std::int64_t left_behind = 0;  // unfinished when its driver ended
  std::int64_t live = 0;
  std::int64_t bookkeeping = 0;  // a library's calls for its own ends, in any state
  std::set<std::string> bookkeeping_functions;

  std::int64_t all() const {
    return finished + failed + retried + cancelled + left_behind + live + bookkeeping;
  }
};

// The keys are job ids. The counts include the tasks that retention has deleted.
std::map<std::string, TaskTally> tally_tasks(Reader& reader);

// The FAILED attempts that were neither cancelled nor left behind.
Selection tasks_that_went_wrong();

}  // namespace rayscope
