#include "analysis/timeline.h"
#include "api/answer_json.h"
#include "api/routes/route_lists.h"

namespace rayscope {
namespace {

Result<HttpResponse> timeline(const Call& call) {
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  Selection selection{&spec};
  for (const auto& [name, value] : call.query) {
    if ((name != "filter" && name != "job_id") || value.empty()) continue;
    TRY_ASSIGN(selection.filters.emplace_back(),
               name == "filter" ? parse_filter(spec, value)
                                : make_filter(spec, name, Operator::Equal, value));
  }
  Period period;
  TRY_ASSIGN(period.from, call.integer("from", kAllTime.from, 0, kFarFuture));
  TRY_ASSIGN(period.to, call.integer("to", kAllTime.to, 0, kFarFuture));
  if (period.from >= period.to) return invalid("`from` must be before `to`.");
  TRY_ASSIGN(auto tasks, open_timeline(call.state, selection, period, call.deadline));
  HttpResponse response = streamed_answer("application/json", tasks.back().notes());
  if (call.text("download") == "1")
    response.headers.emplace_back("Content-Disposition", "attachment; filename=\"timeline.json\"");
  response.stream = [&state = call.state, tasks = std::move(tasks), period](BodyStream& body) {
    return write_timeline(state, tasks, period,
                          [&](std::string_view text) { return body.write(text); });
  };
  return response;
}

}  // namespace

void add_timeline_routes(std::vector<Route>& routes) {
  routes.push_back(
      {"/api/v1/timeline",
       "Tasks as a Chrome trace, which Perfetto opens.",
       timeline,
       {{"job_id", "string", "Only this job's tasks."},
        {"filter", "string", "A filter on tasks. May repeat."},
        {"from", "integer", "Unix milliseconds. Leaves out the tasks that ended before."},
        {"to", "integer", "Unix milliseconds. Leaves out the tasks that began after."},
        {"download", "integer", "1 makes a browser save it."}}});
  routes.push_back({"/api/v0/tasks/timeline", "Ray's timeline.", timeline});
}

}  // namespace rayscope
