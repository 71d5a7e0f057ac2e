#pragma once

#include <set>

#include "ray/gcs/gcs_client.h"

// The GCS calls that job submission needs.

namespace rayscope {

inline constexpr std::string_view kSubmissionPrefix = "_ray_internal_job_info_";

// Returns the submission ids that begin with `start`.
Result<std::set<std::string>> submission_ids(const GcsClient& gcs, std::string_view start,
                                             Deadline deadline);

Result<bool> has_unfinished_jobs(const GcsClient& gcs, Deadline deadline);

// Keeps a package from being collected before its job starts, and says whether the GCS has it.
Result<bool> pin_package(const GcsClient& gcs, const std::string& uri, Deadline deadline);

}  // namespace rayscope
