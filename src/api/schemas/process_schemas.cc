// Stacks, profiles, and the groups of processes.

#include "analysis/process_groups.h"
#include "api/schemas/api_schemas.h"

namespace rayscope::schema {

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
  const Schema process = record({{"node_id", text()},
                                 {"pid", integer()},
                                 {"label", text(), "Its class, task or program."},
                                 {"actor_id", text()},
                                 {"actor_name", text()}});
  const Schema stack_group =
      record({{"count", integer()},
              {"label", text(), "Where they are; empty if in no code of the user's."},
              {"doing", text()},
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
