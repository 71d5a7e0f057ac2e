#pragma once

#include "base/json.h"

namespace rayscope {

// Why job `b` took longer or less long than job `a`. Both are what report_json() gives.
boost::json::object compare_reports(const Json& a, const Json& b);

}  // namespace rayscope
