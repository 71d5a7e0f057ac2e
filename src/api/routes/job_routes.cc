// The reading half of Ray's Jobs API.

#include "api/routes/job_routes.h"

#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "base/text.h"
#include "ray/gcs/job_calls.h"
#include "state/logs/log_finder.h"

namespace rayscope {
namespace {

const std::vector<const Column*>& rays_columns() {
  static const auto kColumns = columns_without(spec_of(Resource::Jobs), column_flags::kNotInRay);
  return kColumns;
}

using IsDeleted = std::function<bool(std::string_view submission_id)>;

// A recording keeps a job that was deleted, and Ray's clients expect it to be gone.
Result<IsDeleted> find_deleted(StateService& state, std::string_view start, Deadline deadline) {
  const GcsClient* gcs = state.sources().gcs();
  if (gcs == nullptr) return IsDeleted([](std::string_view) { return false; });
  TRY_ASSIGN(auto held, submission_ids(*gcs, start, deadline));
  return IsDeleted([held = std::move(held)](std::string_view id) {
    return !id.empty() && !held.contains(std::string(id));
  });
}

Result<HttpResponse> list_jobs(const Call& call) {
  const ResourceSpec& spec = spec_of(Resource::Jobs);
  TRY_ASSIGN(const Notes notes, call.state.sources().refresh(Resource::Jobs, call.deadline));
  if (notes.partial()) return Error{ErrorKind::Unavailable, notes.unreachable.front()};
  TRY_ASSIGN(const IsDeleted is_deleted, find_deleted(call.state, "", call.deadline));
  const auto id_at =
      std::ranges::find(rays_columns(), &spec.column("submission_id")) - rays_columns().begin();
  JsonWriter out;
  out.begin_array();
  TRY(call.state.store().read(call.deadline, [&](Reader& reader) {
    reader.scan({&spec}, rays_columns(), [&](const Row& row) {
      if (!is_deleted(text_in(row[id_at]))) write_ray_row(out, spec, rays_columns(), row);
      return true;
    });
  }));
  return HttpResponse{.body = out.end_array().take()};
}

Result<HttpResponse> get(const Call& call) {
  TRY_ASSIGN(const Record job, find_job_exactly(call.state, call.id, call.deadline));
  Row row;
  for (const Column* column : rays_columns()) row.push_back(job.value(column->name));
  JsonWriter out;
  write_ray_row(out, spec_of(Resource::Jobs), rays_columns(), row);
  return HttpResponse{.body = out.take()};
}

// The log is one JSON string, written a piece at a time.
Result<HttpResponse> logs(const Call& call) {
  TRY_ASSIGN(const Record job, find_submitted_job(call.state, call.id, call.deadline));
  // No node has taken the job, so none has a log of it.
  if (job.text("driver_agent_http_address").empty()) return HttpResponse{.body = R"({"logs":""})"};
  const Millis patience = time_left(call.deadline);
  TRY_ASSIGN(auto parts,
             LogFinder(call.state, call.deadline).locate({.job = job.text("submission_id")}));
  return HttpResponse{.stream = [logs = NodeLogs(call.state), parts = std::move(parts),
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

Result<Record> find_job_exactly(StateService& state, const std::string& id, Deadline deadline) {
  TRY(state.sources().fetch(Resource::Jobs, id, deadline));
  std::vector<std::string_view> names;
  for (const Column* column : rays_columns()) names.push_back(column->name);
  for (const char* column : {"job_id", "submission_id"}) {
    TRY_ASSIGN(Records jobs,
               state.stored(Selection{&spec_of(Resource::Jobs)}.where(column, Operator::Equal, id),
                            names));
    for (Record& job : jobs) {
      if (job.text(column) != id) continue;
      TRY_ASSIGN(const IsDeleted is_deleted,
                 find_deleted(state, job.text("submission_id"), deadline));
      if (!is_deleted(job.text("submission_id"))) return std::move(job);
    }
  }
  // Clients look for these words.
  return fail(ErrorKind::NotFound, "Job {} does not exist", id);
}

Result<Record> find_submitted_job(StateService& state, const std::string& id, Deadline deadline) {
  TRY_ASSIGN(Record job, find_job_exactly(state, id, deadline));
  if (job.has("submission_id")) return job;
  return invalid("job {} was not submitted, so it has no log here.", id);
}

void add_job_routes(std::vector<Route>& routes) {
  routes.push_back({"/api/jobs", "Ray's list of jobs.", list_jobs});
  routes.push_back({"/api/jobs/{id}", "One of Ray's jobs.", get});
  routes.push_back({"/api/jobs/{id}/logs", "A submitted job's log.", logs});
}

}  // namespace rayscope
