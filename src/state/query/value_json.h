#pragma once

#include "base/json_writer.h"
#include "model/column.h"

namespace rayscope {

// Writes a stored value as the JSON type that its column calls for.
void write_value(JsonWriter& out, const Column& column, const Value& value);

}  // namespace rayscope
