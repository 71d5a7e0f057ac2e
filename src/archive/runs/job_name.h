#pragma once

#include "base/json.h"

namespace rayscope {

// What tells a job from others across runs, where its ids differ each time. That is the `job_name`
// in its metadata, or else its command without what changes from run to run: the interpreter, the
// script's folder, dates and long ids. "/usr/bin/python /tmp/a/etl.py --day 2027-01-01" gives
// "etl.py --day *".
std::string job_name(std::string_view entrypoint, const Json& metadata,
                     std::string_view submission_id);

}  // namespace rayscope
