#include "server/head/task_events_query.h"

#include "analysis/timeline.h"
#include "api/answer_json.h"
#include "base/log.h"
#include "base/units.h"
#include "metrics/metrics_policy.h"
#include "ray/tasks/timeline_reply.h"

namespace rayscope {
namespace {

constexpr Millis kPageTimeout = 30s;

std::string reply_for(const Record& task) {
  return timeline_reply_task(task.text("task_id"), task.integer("attempt_number"),
                             task.text("job_id"), task.json("profiling_data"));
}

}  // namespace

Result<HttpResponse> answer_task_events_query(StateService& state, const HttpRequest& request) {
  if (!request.body.empty()) {
    return text_response(400,
                         "This route answers only the empty request of ray.timeline(). For filters "
                         "and limits, ask /api/v0/tasks.\n");
  }
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  Query query{{&spec},
              columns_named(spec, {"task_id", "attempt_number", "job_id", "profiling_data"})};
  const Deadline deadline = after(kPageTimeout);
  TRY_ASSIGN(TaskPages tasks, TaskPages::open(state, query, false, deadline, kPageTimeout));
  query.selection.where("type", Operator::Equal, "DRIVER_TASK");
  TRY_ASSIGN(TaskPages drivers, TaskPages::open(state, query, true, deadline, kPageTimeout));

  // The caller builds the whole trace in its memory, so it gets no more than Ray's head would keep.
  const std::int64_t most = positive_setting("RAY_task_events_max_num_task_in_gcs", 100'000);
  const std::int64_t left_out = std::max<std::int64_t>(tasks.matched() - most, 0);
  if (left_out > 0) {
    log_warning(
        "ray.timeline() gets the newest {} of {} tasks. `rayscope timeline` gives them all.",
        format_count(most), format_count(most + left_out));
  }
  HttpResponse response = streamed_answer("application/octet-stream", tasks.notes());
  response.stream = [tasks = std::move(tasks), drivers = std::move(drivers), most,
                     left_out](BodyStream& body) -> Status {
    const ByteSink send = [&](std::string_view bytes) { return body.write(bytes); };
    TRY(send(timeline_reply_head(left_out)));
    TRY(drivers.write(send, reply_for));
    return tasks.write(send, reply_for, most);
  };
  return response;
}

}  // namespace rayscope
