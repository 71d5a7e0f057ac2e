#pragma once

#include <memory>
#include <optional>

#include "agent/agent_options.h"
#include "agent/services/python_host.h"
#include "net/http/http.h"
#include "ray/rpc/rpc_server.h"

namespace rayscope {

// What Ray's dashboard and clients expect of a node's agent besides metrics: logs, cluster events,
// profiles and jobs.
class NodeServices {
 public:
  // Adds its methods to `server`, which has not started yet. Does not block.
  NodeServices(const AgentOptions& options, RpcServer& server, Credentials credentials);
  ~NodeServices();

  // Nothing if the path is not one of these services'. The caller has checked the token, and has
  // refused browsers: a job is any command.
  std::optional<HttpResponse> handle(const HttpRequest& request);

  std::shared_ptr<PythonHost> python_host() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace rayscope
