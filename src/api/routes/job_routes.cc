// The reading half of Ray's Jobs API.

#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "base/text.h"
#include "state/logs/log_finder.h"

namespace rayscope {
namespace {

void write_ray_job(JsonWriter& out, const Record& job) {
  const ResourceSpec& spec = spec_of(Resource::Jobs);
  static const auto kRayColumns = columns_without(spec, column_flags::kNotInRay);
  Row row;
  for (const Column* column : kRayColumns) row.push_back(job.value(column->name));
  write_ray_row(out, spec, kRayColumns, row);
}

Result<HttpResponse> list_jobs(const Call& call) {
  TRY_ASSIGN(const Records jobs, call.state.ray_jobs(call.deadline));
  JsonWriter out;
  out.begin_array();
  for (const Record& job : jobs) write_ray_job(out, job);
  return HttpResponse{.body = out.end_array().take()};
}

Result<HttpResponse> get_job(const Call& call) {
  TRY_ASSIGN(const Record job, call.state.ray_job(call.id, call.deadline));
  JsonWriter out;
  write_ray_job(out, job);
  return HttpResponse{.body = out.take()};
}

// The log is one JSON string, written a piece at a time.
Result<HttpResponse> job_log(const Call& call) {
  TRY_ASSIGN(const Record job, call.state.submitted_job(call.id, call.deadline));
  // No node has taken the job, so none has a log of it.
  if (job.text("driver_agent_http_address").empty()) return HttpResponse{.body = R"({"logs":""})"};
  const Millis patience = time_left(call.deadline);
  TRY_ASSIGN(auto parts,
             LogFinder(call.state, call.deadline).locate({.job = job.text("submission_id")}));
  return HttpResponse{.stream = [logs = call.state.logs(), parts = std::move(parts),
                                 patience](BodyStream& body) -> Status {
    std::string held;
    const auto write_text = [&](std::string_view bytes) {
      const std::string quoted = JsonWriter().text(bytes).take();
      return body.write(std::string_view(quoted).substr(1, quoted.size() - 2));
    };
    TRY(body.write(R"({"logs":")"));
    for (const LogPart& part : parts) {
      TRY(logs.read(part, patience, [&](std::string_view bytes) {
        return write_text(whole_characters(held, bytes));
      }));
    }
    TRY(write_text(held));
    return body.write("\"}");
  }};
}

}  // namespace

void add_job_routes(std::vector<Route>& routes) {
  routes.push_back({"/api/jobs", "Ray's list of jobs.", list_jobs});
  routes.push_back({"/api/jobs/{id}", "One of Ray's jobs.", get_job});
  routes.push_back({"/api/jobs/{id}/logs", "A submitted job's log.", job_log});
}

}  // namespace rayscope
