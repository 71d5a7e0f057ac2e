#pragma once

#include <set>

#include "ray/gcs/gcs_client.h"

// What submitting jobs needs of the GCS.

namespace rayscope {

inline constexpr std::string_view kSubmissionPrefix = "_ray_internal_job_info_";

// Those that begin with `start`.
Result<std::set<std::string>> submission_ids(const GcsClient& gcs, std::string_view start,
                                             Deadline deadline);

Result<bool> has_unfinished_jobs(const GcsClient& gcs, Deadline deadline);

// Keeps a package from being collected before its job starts, and says whether the GCS has it.
Result<bool> pin_package(const GcsClient& gcs, const std::string& uri, Deadline deadline);

}  // namespace rayscope
