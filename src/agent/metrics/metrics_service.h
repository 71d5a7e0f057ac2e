#pragma once

#include <string>

#include "metrics/registry.h"
#include "net/http/http.h"
#include "ray/rpc/rpc_server.h"

namespace rayscope {

// Receives metrics from Ray's processes. If `registry` is null, they are acknowledged and ignored.
void serve_metric_reports(RpcServer& server, Registry* registry);

// Answers a Prometheus scrape on any path, as Ray's agent does. An empty `token` requires none.
HttpResponse answer_scrape(const HttpRequest& request, const Registry& registry,
                           const std::string& token);

}  // namespace rayscope
