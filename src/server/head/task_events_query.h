#pragma once

#include "net/http/http.h"
#include "state/state_service.h"

namespace rayscope {

// Answers POST /api/task_events/query, which ray.timeline() calls when task events go to the
// dashboard's head. `state` must outlive the response's stream.
Result<HttpResponse> answer_task_events_query(StateService& state, const HttpRequest& request);

}  // namespace rayscope
