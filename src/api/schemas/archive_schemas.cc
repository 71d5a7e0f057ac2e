// The answers across the runs of an archive.

#include "api/schemas/api_schemas.h"
#include "archive/runs/run_summary.h"

namespace rayscope::schema {
namespace {

Schema optional_text() {
  return nullable(text());
}

Schema optional_integer() {
  return nullable(integer());
}

Schema rows_of_archive(const Schema& row) {
  return with_notes({{"rows", array_of(row)},
                     {"matched", integer(), "How many rows there are without the limit."},
                     {"total", integer(), "How many runs the archive has."},
                     {"archive", text(), "Its URL."}});
}

Schema job_of_run() {
  return record({{"name", text(), "The same for the same job in other runs."},
                 {"id", text(), "Its submission id, or else its job id."},
                 {"job_id", optional_text()},
                 {"submission_id", optional_text()},
                 {"entrypoint", optional_text()},
                 {"status", text()},
                 {"message", optional_text(), "Why it failed."},
                 {"start_ms", optional_integer()},
                 {"end_ms", optional_integer()},
                 {"duration_ms", optional_integer()},
                 {"tasks", optional_integer()},
                 {"failed_tasks", optional_integer()}});
}

Schema exception_in_brief() {
  return record({{"signature", text(), "The same for the same exception in other runs."},
                 {"type", text()},
                 {"site", optional_text()},
                 {"function", optional_text()},
                 {"message", optional_text(), "The first line, of one of them."},
                 {"count", integer()}});
}

Schema archived_run(ApiSchemas& api) {
  const Schema finding = record(
      {{"code", text()}, {"severity", text()}, {"summary", text()}, {"job", optional_text()}});
  return record(
      {{"name", text(), "Its own API and UI are below /runs/NAME/."},
       {"url", text(), "What --history takes."},
       {"path", optional_text(), "Only for a recording that lies in a folder."},
       {"session_name", optional_text()},
       {"ray_version", optional_text()},
       {"state", enum_of({kRunStateNames.begin(), kRunStateNames.end()}), "Of its recording."},
       {"outcome", named("RunOutcome")},
       {"cause", optional_text(), "Why it did not succeed."},
       if_present({"error", optional_text(), "Why it is UNREADABLE."}),
       {"started_ms", optional_integer()},
       {"last_seen_ms", optional_integer()},
       {"size_bytes", optional_integer()},
       {"tasks", optional_integer()},
       {"failed_tasks", optional_integer()},
       {"jobs", array_of(api.define("RunJob", job_of_run()))},
       {"findings", array_of(finding)},
       {"exceptions", array_of(extend(exception_in_brief(), {{"job", optional_text()}}))},
       {"jobs_left_out", optional_integer()},
       {"findings_left_out", optional_integer()},
       {"exceptions_left_out", optional_integer()},
       {"failures_not_read", optional_integer(),
        "Failed attempts that were not searched for exceptions."}});
}

Schema exception_across_runs() {
  const Schema sighting = record({{"run", text()},
                                  {"job", optional_text()},
                                  {"job_name", optional_text()},
                                  {"outcome", named("RunOutcome")},
                                  {"last_seen_ms", optional_integer()},
                                  {"count", integer()}});
  return extend(exception_in_brief(),
                {{"runs", integer()},
                 {"first_seen_ms", optional_integer(), "The start of its first run."},
                 {"last_seen_ms", optional_integer(), "The end of its last run."},
                 {"latest_runs", array_of(sighting)}});
}

Schema one_time_of_job() {
  return extend(
      job_of_run(),
      {{"run", text()},
       {"url", text()},
       {"usual_duration_ms", optional_integer(), "The median of up to 10 earlier good runs."},
       {"change", nullable(number()), "0.5 if it succeeded, and took half as long again as usual."},
       {"last_good", nullable(record({{"run", text()}, {"id", text()}}))}});
}

Schema diff_of_runs() {
  ApiSchemas of_one_run;
  add_report_schemas(of_one_run);
  const Schema& diff = of_one_run.components.at("JobDiff").as_object();
  const Schema side = extend(diff.at("properties").at("a").as_object(),
                             {{"run", text()}, {"url", text(), "What --history takes."}});
  Schema across = diff;
  across.at("properties").at("a") = side;
  across.at("properties").at("b") = side;
  return across;
}

}  // namespace

ApiSchemas archive_schemas() {
  ApiSchemas api = common_schemas();
  api.components["Waits"] = api_schemas().components.at("Waits");
  api.define("RunOutcome", enum_of({kRunOutcomeNames.begin(), kRunOutcomeNames.end()}));
  const Schema runs = extend(
      rows_of_archive(api.define("Run", archived_run(api))),
      {{"outcomes", map_of(integer()), "Counts of the runs that match all the other filters."}});
  const Schema job_run = api.define("JobRun", one_time_of_job());
  const Schema job = record({{"name", text()},
                             {"runs", integer()},
                             {"succeeded", integer()},
                             {"failed", integer()},
                             {"median_duration_ms", optional_integer(), "Of those that succeeded."},
                             {"latest", job_run}});
  api.define_answer("archive", "Archive", record({{"url", text()}, {"rayscope_version", text()}}));
  api.define_answer("runs", "Runs", runs);
  api.responses["/api/v1/runs/{id}"] = named("Runs");
  api.define_answer("exceptions", "Exceptions",
                    rows_of_archive(api.define("Exception", exception_across_runs())));
  api.define_answer("jobs", "Jobs", rows_of_archive(api.define("Job", job)));
  api.define_answer("job_runs", "JobRuns", rows_of_archive(job_run));
  api.define_answer("diff", "RunDiff", diff_of_runs());
  api.responses["/api/v1/openapi.json"] = map_of(any_value());
  return api;
}

}  // namespace rayscope::schema
