// Jobs as Ray's Jobs API shows them. A store that records keeps a job after it has been deleted,
// but Ray's clients expect it to be gone, so these methods leave it out.

#include "state/state_service.h"

namespace rayscope {
namespace {

std::vector<std::string_view> ray_job_columns() {
  std::vector<std::string_view> names;
  for (const Column* column : columns_without(spec_of(Resource::Jobs), column_flags::kNotInRay))
    names.push_back(column->name);
  return names;
}

}  // namespace

Result<Records> StateService::ray_jobs(Deadline deadline) {
  TRY_ASSIGN(const Notes notes, refresh(Resource::Jobs, deadline));
  if (notes.partial()) return Error{ErrorKind::Unavailable, notes.unreachable.front()};
  TRY_ASSIGN(const IsJobDeleted is_deleted, sources_.deleted_jobs("", deadline));
  Records jobs;
  TRY(read(deadline, [&](StateView& view) {
    jobs = view.oldest({&spec_of(Resource::Jobs)}, ray_job_columns());
  }));
  std::erase_if(jobs, [&](const Record& job) { return is_deleted(job.text("submission_id")); });
  return jobs;
}

Result<Record> StateService::ray_job(const std::string& id, Deadline deadline) {
  TRY(sources_.fetch(Resource::Jobs, id, deadline));
  for (const char* column : {"job_id", "submission_id"}) {
    TRY_ASSIGN(Records jobs,
               stored(Selection{&spec_of(Resource::Jobs)}.where(column, Operator::Equal, id),
                      ray_job_columns()));
    for (Record& job : jobs) {
      if (job.text(column) != id) continue;  // the filter ignores letter case
      const std::string submission_id = job.text("submission_id");
      TRY_ASSIGN(const IsJobDeleted is_deleted, sources_.deleted_jobs(submission_id, deadline));
      if (!is_deleted(submission_id)) return std::move(job);
    }
  }
  // Ray's clients look for these exact words.
  return fail(ErrorKind::NotFound, "Job {} does not exist", id);
}

Result<Record> StateService::submitted_job(const std::string& id, Deadline deadline) {
  TRY_ASSIGN(Record job, ray_job(id, deadline));
  if (job.has("submission_id")) return job;
  return invalid("job {} was not submitted, so it has no log here.", id);
}

}  // namespace rayscope
