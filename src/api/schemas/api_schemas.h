#pragma once

#include <map>
#include <string>

#include "api/schemas/json_schema.h"

namespace rayscope::schema {

// The shapes of the JSON answers under /api/v1. The web UI's types are generated from them, and
// tests/state/test_http_api.py checks the server's real answers against them.
struct ApiSchemas {
  boost::json::object components;           // by name, in the order of their definition
  std::map<std::string, Schema> responses;  // by the route's path

  // Adds a component, and returns a reference to it.
  Schema define(const std::string& name, Schema schema);
  // Adds a component that is the answer of the route /api/v1/`route`.
  void define_answer(std::string_view route, const std::string& name, Schema schema);
};

// Of a server of one cluster, and of a server of an archive.
ApiSchemas api_schemas();
ApiSchemas archive_schemas();
// What both begin with.
ApiSchemas common_schemas();

// An answer that also has the fields that finish_answer() writes.
Schema with_notes(const std::vector<Property>& properties);

// The parts of api_schemas(), each in the file of its name.
void add_catalog_schemas(ApiSchemas& api);
void add_resource_schemas(ApiSchemas& api);
void add_cluster_schemas(ApiSchemas& api);
void add_doctor_schemas(ApiSchemas& api);
void add_report_schemas(ApiSchemas& api);
void add_process_schemas(ApiSchemas& api);
void add_chart_schemas(ApiSchemas& api);
void add_log_schemas(ApiSchemas& api);

}  // namespace rayscope::schema
