#pragma once

#include "cli/output/formats.h"
#include "model/resource.h"

namespace rayscope {

// `summary` is the member of that name in the answer of /api/v1/RESOURCE/summary.
void print_summary(const ResourceSpec& spec, const Json& summary, Format format);

// The `waited_ms` of a group of tasks as "1m05s resources, 3.0s arguments", without the causes that
// have under a hundredth of the longest.
std::string waits_cell(const Json& group);

}  // namespace rayscope
