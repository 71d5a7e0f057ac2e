#pragma once

#include "base/outage_log.h"
#include "base/periodic.h"
#include "net/http/http_server.h"
#include "server/head/head_registration.h"
#include "server/head/head_routes.h"
#include "server/request_handler.h"

namespace rayscope {

// Takes the place of Ray's dashboard head, and serves on its ports.
class Head {
 public:
  Head(const ServerOptions& options, ClusterConnection& connection, RequestHandler& handler)
      : options_(options), connection_(connection), handler_(handler), routes_(options) {}

  Status start();
  Status advertise(const GcsClient& gcs, Deadline deadline) const {
    return registration_->advertise(gcs, deadline);
  }

 private:
  Result<Listener> bind_dashboard_port() const;
  std::optional<Address> serve_metrics();
  HttpResponse answer(const HttpRequest& request);

  const ServerOptions& options_;
  ClusterConnection& connection_;
  RequestHandler& handler_;
  HeadRoutes routes_;
  std::optional<HeadRegistration> registration_;
  std::optional<HttpServer> http_;
  std::optional<HttpServer> metrics_;
  OutageLog registration_outage_{"keep the head's keys and files up"};
  std::optional<Periodic> upkeep_;
};

}  // namespace rayscope
