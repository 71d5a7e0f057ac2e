// The tasks of a period by worker: each of them if they are few, or else how busy each worker was.

#include "analysis/worker_lanes.h"
#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "net/http/admission.h"

namespace rayscope {
namespace {

void write_spans(JsonWriter& out, const std::vector<TaskSpan>& spans) {
  out.key("spans").begin_array();
  for (const TaskSpan& span : spans) {
    out.begin_object()
        .key("task_id")
        .text(span.task_id)
        .key("attempt_number")
        .integer(span.attempt);
    out.key("name").text(span.name).key("state").text(span.state);
    out.key("start_ms").integer(span.time.from).key("end_ms").integer(span.time.to).end_object();
  }
  out.end_array();
}

void write_buckets(JsonWriter& out, const LaneBuckets& buckets) {
  out.key("running").begin_array();
  for (const double mean : buckets.running) out.number(mean);
  out.end_array().key("ended").begin_array();
  for (const std::int64_t count : buckets.ended) out.integer(count);
  out.end_array().key("failed").begin_array();
  for (const std::int64_t count : buckets.failed) out.integer(count);
  out.end_array();
}

Result<LaneOptions> lane_options(const Call& call) {
  LaneOptions options;
  TRY_ASSIGN(options.period.from, call.integer("from", 0, 0, kFarFuture));
  TRY_ASSIGN(options.period.to, call.integer("to", kFarFuture, 0, kFarFuture));
  if (options.period.from >= options.period.to) return invalid("`from` must be before `to`.");
  TRY_ASSIGN(options.buckets, call.integer("buckets", options.buckets, 1, 2000));
  return options;
}

Result<HttpResponse> lanes(const Call& call) {
  static AdmissionGate few_at_once(2, 16, 10s);  // each may read millions of tasks
  TRY_ASSIGN(const LaneOptions options, lane_options(call));
  TRY_ASSIGN(Selection selection, call.filters(Resource::Tasks));
  TRY_ASSIGN(Notes notes, call.state.prepare_tasks(selection, call.deadline));
  const AdmissionGate::Ticket ticket = few_at_once.enter();
  if (!ticket)
    return Error{ErrorKind::Overloaded, "other timelines are being made. Try again shortly."};
  TRY_ASSIGN(const auto answer, worker_lanes(call.state, selection, options, call.deadline));
  notes.add(answer.notes);

  const WorkerLanes& found = answer.content;
  JsonWriter out;
  out.begin_object()
      .key("from_ms")
      .integer(found.period.from)
      .key("to_ms")
      .integer(found.period.to);
  out.key("tasks").integer(found.tasks).key("workers").integer(found.workers);
  out.key("aggregated").boolean(found.is_aggregated);
  out.key("lanes").begin_array();
  for (const WorkerLane& lane : found.lanes) {
    out.begin_object().key("worker_id").text(lane.worker_id).key("node_id").text(lane.node_id);
    out.key("tasks").integer(lane.tasks);
    found.is_aggregated ? write_buckets(out, lane.buckets) : write_spans(out, lane.spans);
    out.end_object();
  }
  return finish_answer(out.end_array(), notes);
}

}  // namespace

void add_lane_routes(std::vector<Route>& routes) {
  routes.push_back(
      {"/api/v1/timeline/lanes",
       "The tasks of a period by worker: singly up to 3,000, and otherwise in buckets of time.",
       lanes,
       {{"filter", "string", "A filter on tasks. May repeat."},
        {"from", "integer", "Unix milliseconds; the first task's start by default."},
        {"to", "integer", "Unix milliseconds; the last task's end by default."},
        {"buckets", "integer", "How many the period is cut into: 300 by default."}}});
}

}  // namespace rayscope
