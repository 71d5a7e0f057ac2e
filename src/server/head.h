#pragma once

#include "base/outage_log.h"
#include "base/periodic.h"
#include "net/http_server.h"
#include "server/front_door.h"
#include "server/head_duties.h"
#include "server/head_routes.h"

namespace rayscope {

// The server in the place, and on the ports, of Ray's dashboard head.
class Head {
 public:
  Head(const ServerOptions& options, Attachment& attachment, FrontDoor& door)
      : options_(options), attachment_(attachment), door_(door), routes_(options) {}

  Status start();
  Status advertise(const GcsClient& gcs, Deadline deadline) const {
    return duties_->advertise(gcs, deadline);
  }

 private:
  Result<Listener> bind_dashboard_port() const;
  std::optional<Address> serve_metrics();
  HttpResponse answer(const HttpRequest& request);

  const ServerOptions& options_;
  Attachment& attachment_;
  FrontDoor& door_;
  HeadRoutes routes_;
  std::optional<HeadDuties> duties_;
  std::optional<HttpServer> http_;
  std::optional<HttpServer> metrics_;
  OutageLog duties_outage_{"keep the head's keys and files up"};
  std::optional<Periodic> upkeep_;
};

}  // namespace rayscope
