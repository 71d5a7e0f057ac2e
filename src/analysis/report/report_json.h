#pragma once

#include "analysis/report/job_report.h"

namespace rayscope {

// Two reports may come from different servers or recordings, so they are compared in this form.
boost::json::object report_json(const JobReport& report, const ClusterIdentity& cluster);

}  // namespace rayscope
