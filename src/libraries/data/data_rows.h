#pragma once

#include "libraries/library_rows.h"

namespace rayscope {

// Gives the error of a task of this operator that failed in this job after that time, or "".
using FailedTaskLookup = std::function<std::string(
    const std::string& job_id, const std::string& operator_name, std::int64_t after_ms)>;

// Adds the rows of one dataset and its operators, if anything is known of it.
void add_dataset_rows(const std::string& id, const std::vector<RecordedSeries>& series,
                      const LibraryContext& context, const FailedTaskLookup& failed_task,
                      LibraryRows& rows);

}  // namespace rayscope
