// What the server is, and which cluster it answers for.

#include "api/openapi.h"
#include "api/route_lists.h"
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
  return HttpResponse{.body = write_identity(out, identity).end_object().take()};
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
  routes.push_back({"/api/v1/openapi.json", "This API as an OpenAPI document.",
                    [](const Call&) -> Result<HttpResponse> {
                      return HttpResponse{.body = openapi_document()};
                    }});
  routes.push_back({"/api/version", "Ray's version route.", ray_version});
}

}  // namespace rayscope
