#include "api/schemas/api_schemas.h"

#include <boost/json/value.hpp>

namespace rayscope::schema {
namespace {

Schema error_answer() {
  const Schema kind = enum_of({"invalid_argument", "not_found", "unauthenticated", "unavailable",
                               "timeout", "overloaded", "unsupported", "internal"});
  return record({{"error", record({{"kind", kind}, {"message", text()}})}});
}

}  // namespace

Schema ApiSchemas::define(const std::string& name, Schema schema) {
  components[name] = std::move(schema);
  return named(name);
}

void ApiSchemas::define_answer(std::string_view route, const std::string& name, Schema schema) {
  responses[std::string("/api/v1/").append(route)] = define(name, std::move(schema));
}

Schema with_notes(const std::vector<Property>& properties) {
  return extend(record(properties),
                {{"age_ms", integer(), "Time since the oldest source was read."},
                 {"partial", boolean(), "Whether a source was down. A warning names it."},
                 {"warnings", array_of(text())},
                 {"lost", map_of(integer()), "What this answer lacks, by kind of loss."}});
}

ApiSchemas common_schemas() {
  ApiSchemas api;
  api.define("Notes", with_notes({}));
  api.define("Error", error_answer());
  return api;
}

ApiSchemas api_schemas() {
  ApiSchemas api = common_schemas();
  for (const auto add :
       {add_catalog_schemas, add_resource_schemas, add_cluster_schemas, add_doctor_schemas,
        add_report_schemas, add_process_schemas, add_chart_schemas, add_log_schemas})
    add(api);
  return api;
}

}  // namespace rayscope::schema
