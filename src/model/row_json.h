#pragma once

#include "base/json.h"
#include "model/record.h"
#include "model/resource.h"

namespace rayscope {

// Writes a stored value as the JSON type that its column calls for.
void write_value(JsonWriter& out, const Column& column, const Value& value);

// An agent sends rows to the server as an array of objects. As they go by column name, either side
// may have columns that the other lacks. A value of the wrong type reads as null.
std::string rows_to_json(Resource resource, std::span<const Row> rows);
Result<std::vector<Row>> rows_from_json(Resource resource, std::string_view text);

// `row` has every column of the resource.
Record whole_record(Resource resource, Row row);

}  // namespace rayscope
