#pragma once

#include "base/json_writer.h"
#include "net/http/http.h"
#include "state/state_service.h"

// The parts that answers share.

namespace rayscope {

void write_value(JsonWriter& out, const Column& column, const Value& value);
void write_row(JsonWriter& out, const std::vector<const Column*>& columns, const Row& row);

// With Ray's spelling of each value. `columns` are the first of Ray's own, in order.
void write_ray_row(JsonWriter& out, const ResourceSpec& spec,
                   const std::vector<const Column*>& columns, const Row& row);

// Adds the notes to the object that `out` has open, and closes it.
HttpResponse finish_answer(JsonWriter& out, const Notes& notes);

// Ray's envelope, around the JSON text of a result.
HttpResponse ray_envelope(std::string_view result_json);

// For a body that has no room for the notes. They go in a header, as percent-encoded JSON.
inline constexpr const char* kNotesHeader = "X-Rayscope-Notes";
HttpResponse streamed_answer(std::string content_type, Notes notes);

}  // namespace rayscope
