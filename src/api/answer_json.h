#pragma once

#include "base/json_writer.h"
#include "model/row_json.h"
#include "net/http/http.h"
#include "state/state_service.h"

// JSON that several routes write.

namespace rayscope {

void write_row(JsonWriter& out, const std::vector<const Column*>& columns, const Row& row);

// Writes each value the way that Ray's own API does.
void write_ray_row(JsonWriter& out, const ResourceSpec& spec,
                   const std::vector<const Column*>& columns, const Row& row);

// Adds the notes to the object that `out` has open, and closes it.
HttpResponse finish_answer(JsonWriter& out, const Notes& notes);

// If the answer is from a recording, makes each `rayscope` command that this advice quotes read it.
std::string with_history_option(const StateService& state, std::string_view advice);

// Ray's envelope, around the JSON text of a result.
HttpResponse ray_envelope(std::string_view result_json);

// Starts a streamed response. Its body has no room for the notes, so they go in this header, as
// percent-encoded JSON.
inline constexpr const char* kNotesHeader = "X-Rayscope-Notes";
HttpResponse streamed_answer(std::string content_type, Notes notes);

}  // namespace rayscope
