#pragma once

#include "store/query/reader.h"

// Finds the tasks that lists do not show because their owner's report never arrived.

namespace rayscope {

struct Attempt {
  std::string task_id;  // bytes
  std::int32_t number = 0;
};

// The jobs whose driver exited normally, but before it had sent all its events.
std::vector<std::string> jobs_without_tail(Reader& reader);

// An undefined task is one that only its worker has reported.
std::vector<std::string> jobs_with_undefined_tasks(Reader& reader);
// Leaves out the tasks whose end has already been inferred.
std::vector<Attempt> undefined_tasks(Reader& reader, const std::string& job_id,
                                     std::int64_t started_before_ms, std::size_t limit);

}  // namespace rayscope
