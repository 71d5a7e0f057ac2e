#include "api/openapi.h"

#include "api/router.h"
#include "api/schemas/api_schemas.h"
#include "api/schemas/catalog_json.h"
#include "base/json.h"
#include "base/version.h"

namespace rayscope {
namespace {

boost::json::object object_with(std::string_view key, Json value) {
  boost::json::object object;
  object[key] = std::move(value);
  return object;
}

boost::json::object openapi_parameter(const Parameter& parameter,
                                      std::string_view place = "query") {
  return {{"name", parameter.name},
          {"in", place},
          {"required", place == "path"},
          {"description", parameter.help},
          {"schema", object_with("type", Json(parameter.type))}};
}

boost::json::array openapi_parameters(const Route& route) {
  boost::json::array parameters;
  if (route.path.find("{id}") != std::string::npos) {
    parameters.emplace_back(
        openapi_parameter({"id", "string", "An id, a unique prefix of one, or a name."}, "path"));
  }
  for (const Parameter& parameter : route.parameters)
    parameters.emplace_back(openapi_parameter(parameter));
  parameters.emplace_back(openapi_parameter(
      {"timeout", "string", "Seconds, or a duration such as 500ms. 30 by default."}));
  if (route.filtered == nullptr) return parameters;
  for (const Column& column : route.filtered->columns) {
    parameters.emplace_back(openapi_parameter(
        {column.name, "string", "Keeps the rows that have this value, or one of a list."}));
  }
  return parameters;
}

boost::json::object openapi_response(std::string_view description, std::string_view content_type,
                                     const schema::Schema& body) {
  return {{"description", description},
          {"content", object_with(content_type, object_with("schema", body))}};
}

boost::json::object openapi_operation(const Route& route, const schema::ApiSchemas& schemas) {
  constexpr std::string_view kJson = "application/json";
  // A JSON route that nobody has described gets the empty schema, which the tests refuse.
  schema::Schema answer = route.content_type == kJson ? schema::any_value() : schema::text();
  if (schemas.responses.contains(route.path)) answer = schemas.responses.at(route.path);
  boost::json::object responses;
  responses["200"] = openapi_response("The answer.", route.content_type, answer);
  if (route.path == "/api/v1/health") {
    responses["503"] = openapi_response("With `probe`, the answer if it is not healthy.", kJson,
                                        schema::one_of({answer, schema::named("Error")}));
  }
  responses["default"] = openapi_response("Why there is no answer.", kJson, schema::named("Error"));
  return {{"summary", route.help},
          {"parameters", openapi_parameters(route)},
          {"responses", std::move(responses)}};
}

boost::json::object document_of(const std::vector<Route>& routes,
                                const schema::ApiSchemas& schemas) {
  boost::json::object paths;
  for (const Route& route : routes) {
    if (route.path.starts_with("/api/v1/"))
      paths[route.path] = object_with("get", openapi_operation(route, schemas));
  }
  const boost::json::object bearer = {{"type", "http"}, {"scheme", "bearer"}};
  return {{"openapi", "3.1.0"},
          {"info", {{"title", "rayscope"}, {"version", rayscope_version()}}},
          // The empty requirement says that a server may need no token.
          {"security",
           boost::json::array{boost::json::object(), object_with("token", boost::json::array())}},
          {"paths", std::move(paths)},
          {"components",
           {{"securitySchemes", object_with("token", bearer)}, {"schemas", schemas.components}}}};
}

}  // namespace

std::string openapi_document() {
  boost::json::object document = document_of(all_routes(), schema::api_schemas());
  document["x-catalog"] = catalog_json();
  return to_json(document);
}

std::string archive_openapi_document(const std::vector<ArchiveRoute>& routes) {
  std::vector<Route> described;
  described.reserve(routes.size());
  for (const ArchiveRoute& route : routes)
    described.push_back({.path = route.path, .help = route.help, .parameters = route.parameters});
  return to_json(document_of(described, schema::archive_schemas()));
}

}  // namespace rayscope
