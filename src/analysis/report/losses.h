#pragma once

#include "analysis/report/job_report.h"

namespace rayscope {

// Whether its tasks are so many and so short that Ray's work for each may outweigh their own.
bool is_tiny(const Work& work);

// What the job would have gained by each change, largest first. The rest of the report must be set.
std::vector<Loss> find_losses(const JobReport& report);

}  // namespace rayscope
