// The doctor's findings and explanations.

#include "api/schemas/api_schemas.h"
#include "doctor/finding.h"

namespace rayscope::schema {
namespace {

Schema cluster_overview(const Schema& subject) {
  const Schema job = record({
      {"job", text(), "Its submission id, or else its id."},
      {"job_id", text()},
      {"status", text()},
      {"entrypoint", text()},
      {"finished_tasks", integer()},
      {"failed_tasks", integer()},
      {"retried_tasks", integer()},
      {"cancelled_tasks", integer()},
      {"left_behind_tasks", integer()},
      {"live_tasks", integer()},
      {"success_rate", nullable(number()), "From 0 to 1; null before a task has ended."},
  });
  const Schema named_actor = record({
      {"actor_id", text()},
      {"name", text()},
      {"ray_namespace", text()},
      {"class_name", text()},
      {"is_detached", boolean()},
  });
  return record({
      {"session_name", text()},
      {"ray_version", text()},
      {"python_version", text()},
      {"time_ms", integer()},
      {"has_ended", boolean()},
      {"was_killed", boolean()},
      {"upload_stopped", boolean()},
      {"alive_nodes", integer()},
      {"dead_nodes", integer()},
      {"resources", map_of(record({{"used", number()}, {"total", number()}}))},
      {"running_tasks", integer()},
      {"waiting_tasks", integer()},
      {"tasks_ended_last_minute", integer()},
      {"jobs", array_of(job)},
      {"named_actors", array_of(named_actor)},
      {"actors", map_of(map_of(integer())), "Counts by class, and then by state."},
      {"libraries",
       array_of(record({{"subject", subject}, {"state", text()}, {"figures", text()}})),
       "The live datasets, applications and runs."},
      {"experiments", map_of(map_of(integer())), "Trials by live experiment, and then by state."},
      {"unseen_libraries", array_of(enum_of({kLibraryNames.begin(), kLibraryNames.end()})),
       "Those whose actors are at work, and whose facts are missing."},
  });
}

}  // namespace

void add_doctor_schemas(ApiSchemas& api) {
  const Schema subject =
      api.define("Subject", record({
                                {"kind", enum_of({kSubjectKinds.begin(), kSubjectKinds.end()})},
                                {"id", text()},
                                {"name", text()},
                            }));
  const Schema finding = api.define(
      "Finding",
      record({
          {"code", text()},
          {"severity", enum_of({kSeverityNames.begin(), kSeverityNames.end()})},
          {"summary", text()},
          {"subjects", array_of(subject)},
          {"evidence", array_of(text())},
          {"stacks", array_of(record({{"title", text()}, {"frames", array_of(text())}}))},
          {"task_filters", array_of(text()),
           "If it is about several tasks, filters that list them all, and others just like them."},
          {"actor_filters", array_of(text()), "The same for its actors."},
          {"remedy", text()},
      }));
  api.define_answer("doctor", "Diagnosis",
                    record({
                        {"findings", array_of(finding)},
                        {"unchecked", array_of(record({{"code", text()}, {"reason", text()}})),
                         "The rules that lacked some of their input."},
                        {"harmless", array_of(record({{"reason", text()}, {"tasks", integer()}})),
                         "Failed tasks that need no finding."},
                        if_present({"cluster", cluster_overview(subject), "Left out with `at`."}),
                        if_present({"at_ms", integer(), "The time that `at` stood for."}),
                    }));
  api.define_answer("explain/{id}", "Explanation",
                    record({
                        {"subject", subject},
                        {"state", text()},
                        {"has_ended", boolean(), "Whether the cluster has ended."},
                        {"reason", text()},
                        {"details", array_of(text())},
                        {"incomplete", boolean(),
                         "Whether some of its input was missing. The last details then say which."},
                        {"findings", array_of(finding)},
                    }));
}

}  // namespace rayscope::schema
