#pragma once

#include "cli/output/formats.h"
#include "model/resource.h"

namespace rayscope {

// `summary` is what /api/v1/R/summary has under that key.
void print_summary(const ResourceSpec& spec, const Json& summary, Format format);

}  // namespace rayscope
