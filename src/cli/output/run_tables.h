#pragma once

#include "base/json.h"
#include "cli/output/table.h"

// Tables of the rows that archive/runs/run_questions.h describes.

namespace rayscope {

Table table_of_runs(const boost::json::array& rows);
Table table_of_jobs(const boost::json::array& rows);
Table table_of_job_runs(const boost::json::array& rows);
Table table_of_exceptions(const boost::json::array& rows);

}  // namespace rayscope
