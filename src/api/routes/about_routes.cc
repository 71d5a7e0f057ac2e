// What the server is, and which cluster it answers for.

#include "api/openapi.h"
#include "api/routes/route_lists.h"
#include "base/json_writer.h"
#include "base/version.h"

namespace rayscope {
namespace {

JsonWriter& write_identity(JsonWriter& out, const ClusterIdentity& identity) {
  out.key("ray_version").text(identity.ray_version).key("ray_commit").text(identity.ray_commit);
  return out.key("session_name").text(identity.session_name);
}

Result<HttpResponse> server(const Call& call) {
  const ClusterIdentity& identity = call.state.identity();
  JsonWriter out;
  out.begin_object().key("rayscope_version").text(rayscope_version());
  out.key("gcs_address")
      .text(identity.gcs_address)
      .key("python_version")
      .text(identity.python_version);
  std::int64_t now_ms = 0;
  TRY(call.state.read(call.deadline, [&](StateView& view) { now_ms = view.now_ms(); }));
  out.key("time_ms").integer(now_ms).key("has_ended").boolean(call.state.has_ended());
  out.key("gcs_silent_ms").integer(to_ms(call.state.gcs_silence()));
  const std::optional<std::string> recording = call.state.recording_name();
  recording ? out.key("history").text(*recording) : out.key("history").null();
  return HttpResponse{.body = write_identity(out, identity).end_object().take()};
}

void write_column(JsonWriter& out, const Column& column) {
  out.begin_object().key("name").text(column.name).key("type").text(type_name(column.type));
  out.key("help").text(column.help).key("values").texts(column.values).key("refers_to");
  (column.refers_to ? out.text(spec_of(*column.refers_to).name) : out.null()).end_object();
}

Result<HttpResponse> catalog(const Call&) {
  JsonWriter out;
  out.begin_object().key("resources").begin_array();
  for (const ResourceSpec& spec : served_resources()) {
    out.begin_object().key("name").text(spec.name).key("singular").text(spec.singular);
    out.key("help").text(spec.help).key("id_column").text(spec.id_column);
    out.key("state_column").text(spec.state_column);
    out.key("table_columns").texts(spec.table_columns).key("aliases").begin_object();
    for (const auto& [alias, column] : spec.aliases) out.key(alias).text(column);
    out.end_object().key("columns").begin_array();
    for (const Column& column : spec.columns) write_column(out, column);
    out.end_array().end_object();
  }
  return HttpResponse{.body = out.end_array().end_object().take()};
}

Result<HttpResponse> ray_version(const Call& call) {
  JsonWriter out;
  out.begin_object().key("version").text("4");  // of Ray's Jobs API
  return HttpResponse{.body = write_identity(out, call.state.identity()).end_object().take()};
}

}  // namespace

void add_about_routes(std::vector<Route>& routes) {
  routes.push_back(
      {"/api/v1/server", "The versions of rayscope and Ray, and the cluster's session.", server});
  routes.push_back({"/api/v1/catalog", "The resources and their columns.", catalog});
  routes.push_back({"/api/v1/openapi.json", "This API as an OpenAPI document.",
                    [](const Call&) -> Result<HttpResponse> {
                      return HttpResponse{.body = openapi_document()};
                    }});
  routes.push_back({"/api/version", "Ray's version route.", ray_version});
}

}  // namespace rayscope
