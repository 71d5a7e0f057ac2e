#pragma once

#include "base/json_writer.h"
#include "state/summary.h"
#include "state/tasks/lineage.h"

namespace rayscope {

// Summaries have Ray's shapes in both versions of the API. Ray's clients refuse keys that they do
// not know, so only v1 has the exact counts and sizes beside them.
enum class ApiStyle : std::uint8_t { Ray, V1 };

void write_summary(JsonWriter& out, const Summary& summary, ApiStyle style);
void write_lineage(JsonWriter& out, const Lineage& lineage, ApiStyle style);

}  // namespace rayscope
