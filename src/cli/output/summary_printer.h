#pragma once

#include "cli/output/formats.h"
#include "model/resource.h"

namespace rayscope {

// `summary` is the member of that name in the answer of /api/v1/RESOURCE/summary.
void print_summary(const ResourceSpec& spec, const Json& summary, Format format);

}  // namespace rayscope
