#pragma once

#include <memory>
#include <optional>

#include "agent/agent_options.h"
#include "agent/services/python_host.h"
#include "net/http/http.h"
#include "ray/rpc/rpc_server.h"

namespace rayscope {

// The services that Ray's dashboard and clients expect from a node's agent, other than metrics:
// logs, cluster events, profiles and jobs.
class NodeServices {
 public:
  // Registers its methods on `server`, which must not have started. Does not block.
  NodeServices(const AgentOptions& options, RpcServer& server, Credentials credentials);
  ~NodeServices();

  // Returns nullopt if the path belongs to none of these services. The caller must have checked the
  // token and refused browsers, because a job can run any command.
  std::optional<HttpResponse> handle(const HttpRequest& request);

  std::shared_ptr<PythonHost> python_host() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace rayscope
