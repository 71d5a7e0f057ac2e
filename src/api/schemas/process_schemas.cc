// Stacks, profiles, the groups of processes, and their samples.

#include "analysis/process_groups.h"
#include "api/schemas/api_schemas.h"

namespace rayscope::schema {
namespace {

// A figure is null where it was not measured.
Schema with_figures(const std::vector<Property>& properties,
                    const std::vector<std::string_view>& figures) {
  std::vector<Property> all = properties;
  for (const std::string_view name : figures) all.push_back({name, nullable(number())});
  return array_of(record(all));
}

void add_sample_schemas(ApiSchemas& api) {
  const std::vector<std::string_view> of_process = {"cpu_percent", "memory", "gpu_percent",
                                                    "gpu_memory"};
  api.define_answer("process_samples", "ProcessSamples",
                    with_notes({{"from_ms", integer()},
                                {"to_ms", integer()},
                                {"step_ms", integer()},
                                {"live", boolean(), "Whether the processes still run."},
                                {"restarts_ms", array_of(integer()),
                                 "When the process of each later life of an actor started."},
                                {"points", with_figures({{"time_ms", integer()}}, of_process)}}));

  const Schema nodes =
      with_figures({{"node_id", text()},
                    {"node_ip", text()},
                    {"state", enum_of({"ALIVE", "DEAD"})},
                    {"sampled_ms", nullable(integer())}},
                   {"cpu_percent", "memory_used", "memory_total", "object_store_used"});
  const Schema processes = with_figures(
      {{"process_id", text()},
       {"pid", integer()},
       {"node_id", text()},
       {"worker_id", nullable(text())},
       {"actor_id", nullable(text())},
       {"name", nullable(text()), "Its class, task or program; null for a worker that ran none."},
       {"sampled_ms", integer()}},
      of_process);
  const Schema tasks =
      record({{"name", text()},
              {"running", integer()},
              {"waiting", integer()},
              {"longest", nullable(record({{"task_id", text()}, {"duration_ms", integer()}})),
               "The one that had run longest by then."}});
  api.define_answer(
      "moment", "Moment",
      with_notes(
          {{"at_ms", integer()},
           {"nodes", nodes, "Those that were alive, or had died in the 10 minutes before."},
           {"resources",
            array_of(record({{"resource", text()}, {"used", number()}, {"total", number()}}))},
           {"processes", processes, "The 15 busiest."},
           {"jobs", array_of(record({{"job", text(), "Its submission id, or else its id."},
                                     {"entrypoint", text()}}))},
           {"actors", array_of(record({{"class_name", text()}, {"count", integer()}})),
            "Those that had come alive, and had not died for good."},
           {"running_tasks", integer()},
           {"waiting_tasks", integer()},
           {"tasks", array_of(tasks)}}));
}

}  // namespace

void add_process_schemas(ApiSchemas& api) {
  api.define_answer("stack/{id}", "Stack",
                    record({{"node_id", text()}, {"pid", integer()}, {"stack", text()}}));
  const Schema frame =
      record({{"function", text()},
              {"file", text()},
              {"line", integer()},
              {"origin", enum_of({kFrameOriginNames.begin(), kFrameOriginNames.end()})}});
  const Schema thread =
      record({{"name", text()},
              {"report", array_of(text()), "The user's frames, and then those that they called."},
              {"frames", array_of(frame), "Every frame, innermost first."}});
  const Schema process =
      record({{"node_id", text()},
              {"pid", integer()},
              {"label", text(), "Its class, task or program."},
              {"actor_id", text()},
              {"actor_name", text()},
              {"worker_id", text(), "For a child, that of the worker above it."}});
  const Schema stack_group =
      record({{"count", integer()},
              {"label", text(), "Where they are; empty if in no code of the user's."},
              {"doing", text()},
              {"taken_ms", integer(), "When the first process was looked at."},
              {"processes", array_of(process)},
              {"threads", array_of(thread), "Those of the first process."}});
  api.define_answer("stacks", "Stacks",
                    with_notes({{"summary", text()}, {"groups", array_of(stack_group)}}));

  const Schema sampled =
      record({{"type", text()},
              {"name", text()},
              {"unit", text()},
              {"samples", array_of(array_of(integer())),
               "Each is a stack of indexes into shared.frames, outermost first."},
              {"weights", array_of(number())},
              {"startValue", number()},
              {"endValue", number()}});
  api.define_answer(
      "profile", "SpeedscopeFile",
      record({{"$schema", text()},
              {"name", text()},
              {"exporter", text()},
              {"profiles", array_of(sampled)},
              {"shared", record({{"frames", array_of(record({{"name", text()}}))}})}}));

  const Schema box = record(
      {{"name", text()}, {"depth", integer()}, {"start_ms", number()}, {"end_ms", number()}});
  api.define_answer(
      "flame_graph", "FlameGraph",
      with_notes({{"processes", integer()},
                  {"taken_ms", integer(), "When it ended."},
                  {"duration_ms", integer()},
                  {"total_ms", number(), "The time of all threads together."},
                  {"boxes", array_of(box), "Each frame is followed by those that it called."}}));
  add_sample_schemas(api);

  std::vector<Property> group = {{"name", text()},
                                 {"processes", integer()},
                                 {"pid", nullable(integer())},
                                 {"actor_id", nullable(text())},
                                 {"job_id", nullable(text())},
                                 {"node_id", nullable(text())}};
  for (const std::string_view figure : kSummedFigures)
    group.push_back({figure, nullable(integer())});
  api.define_answer("top", "Top",
                    with_notes({{"groups", array_of(record(group))},
                                {"matched", integer(), "The number of groups."},
                                {"processes", integer()}}));
}

}  // namespace rayscope::schema
