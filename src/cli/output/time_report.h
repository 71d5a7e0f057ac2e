#pragma once

#include "base/json.h"

namespace rayscope {

// These take the answers of /api/v1/report and /api/v1/diff.
std::string job_report_text(const Json& answer, bool as_markdown);
std::string job_diff_text(const Json& answer, bool as_markdown);

}  // namespace rayscope
