#pragma once

#include "logs/log_folder.h"
#include "net/http/http.h"
#include "ray/rpc/rpc_server.h"

namespace rayscope {

// Serves Ray's LogService, which `ray logs` and the dashboard's log pages call, and our log search.
void serve_logs(RpcServer& server, const LogFolder& folder);

// Answers GET /logs/PATH with a file, or with the index of a folder.
HttpResponse get_log_path(const LogFolder& folder, const HttpRequest& request,
                          const RequestTarget& target);

}  // namespace rayscope
