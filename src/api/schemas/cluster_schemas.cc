// The server's identity, the use of resources, and health.

#include "api/schemas/api_schemas.h"

namespace rayscope::schema {
namespace {

Schema resource_usage(ApiSchemas& api) {
  const Schema amounts = map_of(number());
  const Schema use =
      api.define("ResourceUse", record({
                                    {"total", number()},
                                    {"used", number()},
                                    {"reserved", number(), "Set aside for placement groups."},
                                    {"idle", number(), "Reserved, but not used."},
                                }));
  const Property resources{"resources", map_of(use)};
  const Property store{"object_store",
                       api.define("ObjectStoreUse", record({
                                                        {"used_bytes", integer()},
                                                        {"capacity_bytes", integer()},
                                                        {"on_disk_bytes", integer()},
                                                        {"spilled_bytes", integer()},
                                                        {"spilled_objects", integer()},
                                                    }))};
  const Schema node = record({{"node_id", text()}, {"node_ip", text()}, resources, store});
  const Schema group = record({{"placement_group_id", text()}, {"name", text()}, resources});
  const Schema demand = record({
      {"resources", amounts},
      {"count", integer()},
      {"infeasible", boolean()},
      {"placement_group_id", nullable(text())},
  });
  const Schema pending_group = record({
      {"placement_group_id", text()},
      {"name", text()},
      {"strategy", text()},
      {"bundles", array_of(amounts)},
  });
  const Schema holder = api.define("Holder", record({
                                                 {"name", text()},
                                                 {"kind", enum_of({"actor", "task"})},
                                                 {"count", integer()},
                                                 {"node_id", text()},
                                                 {"placement_group_id", nullable(text())},
                                                 {"resources", amounts, "What each of them holds."},
                                             }));
  return with_notes({
      resources,
      store,
      {"nodes", array_of(node)},
      {"placement_groups", array_of(group)},
      {"demand", array_of(demand)},
      {"pending_placement_groups", array_of(pending_group)},
      if_present({"holders", array_of(holder), "Only with `detail`."}),
  });
}

Schema health() {
  const Schema check = record({
      {"component", text()},
      {"node_id", nullable(text())},
      {"address", text()},
      {"status", text(), "OK, or what is wrong, such as REFUSED, TIMED_OUT or DEAD."},
      {"fault", boolean()},
      {"detail", text()},
  });
  return record({
      {"healthy", boolean()},
      {"ray_version", text()},
      {"python_version", text()},
      {"checks", array_of(check)},
  });
}

}  // namespace

void add_cluster_schemas(ApiSchemas& api) {
  api.define_answer(
      "server", "Server",
      record({
          {"rayscope_version", text()},
          {"gcs_address", text()},
          {"python_version", text()},
          {"time_ms", integer(), "Now, or the end of a recording."},
          {"has_ended", boolean()},
          {"gcs_silent_ms", integer(), "For how long the server has been waiting for the GCS."},
          {"history", nullable(text()), "The recording's path, if the server reads no cluster."},
          {"ray_version", text()},
          {"ray_commit", text()},
          {"session_name", text()},
      }));
  api.define_answer("resources", "Usage", resource_usage(api));
  api.define_answer("health", "Health", health());
}

}  // namespace rayscope::schema
