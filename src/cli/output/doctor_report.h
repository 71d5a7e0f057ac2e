#pragma once

#include "base/json.h"

// Formats the answers of /api/v1/doctor and /api/v1/explain for a terminal, or as Markdown.

namespace rayscope {

std::string doctor_report(const Json& answer, bool as_markdown);
std::string explanation_report(const Json& answer, bool as_markdown);

}  // namespace rayscope
