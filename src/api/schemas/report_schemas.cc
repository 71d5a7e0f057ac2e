// The report on a job, and the comparison of two.

#include "api/schemas/api_schemas.h"

namespace rayscope::schema {
namespace {

Schema kind_of_time() {
  return enum_of({"function", "operator", "node", "retries", "wait", "no task"});
}

Schema job_in_brief() {
  return record({{"job_id", text()},
                 {"name", text(), "Its submission id, or else its id."},
                 {"status", text()},
                 {"live", boolean()},
                 {"start_ms", integer()},
                 {"wall_ms", integer()}});
}

Schema work_figures() {
  const Schema selector = record({{"column", text()}, {"values", array_of(text())}});
  return record({{"name", text()},
                 {"kind", enum_of({"function", "operator"})},
                 {"tasks", integer()},
                 {"selected_by", nullable(selector),
                  "Finds its tasks among the job's; null for `(other tasks)`."},
                 {"retries", integer()},
                 {"ran_ms", integer(), "Without the time spent waiting for children."},
                 {"median_ms", nullable(integer())},
                 {"p95_ms", nullable(integer())},
                 {"longest_ms", integer()},
                 {"longest_task_id", text()},
                 {"at_a_time", number()},
                 {"waited_ms", named("Waits")},
                 {"request", map_of(number())}});
}

Schema part_of_wall_time() {
  return record({{"kind", kind_of_time()},
                 {"name", text()},
                 {"ms", integer()},
                 {"node_id", nullable(text()), "Only for a slow node."}});
}

Schema report_answer() {
  const Schema amounts = map_of(number());
  const Schema competitor =
      record({{"job_id", text()}, {"mean_share", number(), "Of the cluster, from 0 to 1."}});
  const Schema loss =
      record({{"code", text()},
              {"subject", text(), "The function, operator or node; else empty."},
              {"lost_ms", integer(), "The wall time that the advice could save."},
              {"summary", text()},
              {"remedy", text()},
              {"advice", text(), "The remedy, and a command that tells more, if there is one."}});
  const Schema path_task = record({{"name", text(), "That of its function or operator in `work`."},
                                   {"task_id", text()},
                                   {"attempt_number", integer()},
                                   {"worker_id", text(), "Empty if it is not known."},
                                   {"ready_ms", integer(), "When it had its arguments."},
                                   {"start_ms", integer()},
                                   {"end_ms", integer()}});
  const Schema step =
      record({{"name", text()},
              {"tasks", integer()},
              {"before_ms", integer(), "From the step before until they were ready."},
              {"waited_ms", integer()},
              {"ran_ms", integer()}});
  const Schema reserved = record(
      {{"name", text()},
       {"kind", enum_of({"function", "operator", "class"})},
       {"count", integer()},
       {"request", amounts},
       {"mean", amounts, "What one used; it lacks what was not measured."},
       {"peak", amounts},
       {"fitting", nullable(amounts), "A smaller request that would fit, if there is one."}});
  return with_notes(
      {{"job", extend(job_in_brief(), {{"entrypoint", text()}, {"runtime_env", any_value()}})},
       {"cluster", record({{"session_name", text()},
                           {"ray_version", text()},
                           {"python_version", text()},
                           {"nodes", integer()},
                           {"resources", amounts},
                           {"competing_jobs", array_of(competitor)}})},
       {"tick_ms", integer(), "The resolution with which the wall time was shared out."},
       {"losses", array_of(loss), "Largest first."},
       {"wall_time", array_of(part_of_wall_time()), "Parts that add up to the job's wall time."},
       {"critical_path", array_of(step)},
       {"path_tasks", array_of(path_task),
        "Only on request: its 1,000 longest tasks, in order of time.", false},
       {"after_path_ms", integer(), "From the end of the last task to the end of the job."},
       {"work", array_of(extend(work_figures(), {{"runtime_env", any_value()}}))},
       {"bookkeeping_tasks", integer(),
        "The libraries' calls for their own ends, which are left out."},
       {"reserved", array_of(reserved)}});
}

}  // namespace

void add_report_schemas(ApiSchemas& api) {
  api.define_answer("report", "JobReport", report_answer());
  const Schema side = extend(job_in_brief(), {{"session_name", text()},
                                              {"wall_time", array_of(part_of_wall_time())},
                                              {"work", array_of(work_figures())}});
  const Schema change = record({{"kind", kind_of_time()},
                                {"name", text()},
                                {"a_ms", integer()},
                                {"b_ms", integer()},
                                {"difference_ms", integer()},
                                {"reason", text()}});
  api.define_answer(
      "diff", "JobDiff",
      with_notes(
          {{"a", side},
           {"b", side},
           {"verdict", enum_of({"slower", "faster", "no real difference"}), "Of b."},
           {"difference_ms", integer()},
           {"noise_ms", integer(), "Up to this, a difference is not taken for real."},
           {"changes", array_of(change), "Those that explain most come first."},
           {"differences", array_of(record({{"what", text()}, {"a", text()}, {"b", text()}}))}}));
}

}  // namespace rayscope::schema
