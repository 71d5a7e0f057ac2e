#pragma once

#include "net/lazy_host.h"
#include "server/cluster_connection.h"

namespace rayscope {

// What the dashboard's port serves beyond the API: the routes that write, and those that need
// Python.
class HeadRoutes {
 public:
  explicit HeadRoutes(const ServerOptions& options);

  // Ray's own web UI lives under /ray/, and asks for everything relative to that.
  static HttpRequest without_ui_prefix(HttpRequest request);
  // Whether Ray serves it without the token.
  static bool is_public(const HttpRequest& request);

  // Returns nothing if the API should answer the request.
  std::optional<HttpResponse> answer(const std::shared_ptr<ClusterSession>& session,
                                     const HttpRequest& request);

 private:
  Result<std::optional<HttpResponse>> route(const std::shared_ptr<ClusterSession>& session,
                                            const HttpRequest& request,
                                            const RequestTarget& target);

  // Serve has a process of its own, because Kubernetes polls it constantly, which would keep the
  // whole dashboard in memory.
  LazyHost serve_host_;
  LazyHost dashboard_host_;
  // Runs all the time, as it gathers Kubernetes's events while they happen.
  std::optional<LazyHost> platform_host_;
  std::string cluster_id_;
};

}  // namespace rayscope
