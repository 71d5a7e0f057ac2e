#pragma once

#include "analysis/report/job_report.h"

namespace rayscope {

// Two reports may come from different servers or recordings, so they are compared in this form.
boost::json::object report_json(const JobReport& report, const ClusterIdentity& cluster);

// The tasks on the critical path, of which the report itself has only the sums.
boost::json::array path_tasks_json(const JobReport& report);

}  // namespace rayscope
