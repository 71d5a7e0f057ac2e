#pragma once

#include <string>

#include "metrics/registry.h"
#include "net/http/http.h"
#include "ray/rpc/rpc_server.h"

namespace rayscope {

// Takes in the reports of Ray's processes. Without a registry they are acknowledged and dropped.
void serve_metric_reports(RpcServer& server, Registry* registry);

// Answers on any path, as Ray's agent does. An empty `token` leaves it open.
HttpResponse answer_scrape(const HttpRequest& request, const Registry& registry,
                           const std::string& token);

}  // namespace rayscope
