#pragma once

#include "logs/log_folder.h"
#include "net/http/http.h"
#include "ray/rpc/rpc_server.h"

namespace rayscope {

// LogService, which is behind `ray logs` and the dashboard's log pages.
void serve_logs(RpcServer& server, const LogFolder& folder);

// GET /logs/...: a file, or the index of a folder.
HttpResponse get_log_path(const LogFolder& folder, const HttpRequest& request,
                          const RequestTarget& target);

}  // namespace rayscope
