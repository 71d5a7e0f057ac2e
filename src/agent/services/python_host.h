#pragma once

#include "agent/agent_options.h"
#include "net/lazy_host.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

// The Python process that runs Ray's own code for jobs, event exports, and memory and GPU profiles.
class PythonHost {
 public:
  PythonHost(AgentOptions options, Credentials credentials);

  Result<LazyHost::Lease> lease() { return host_.lease(); }
  Result<HttpResponse> proxy(const HttpRequest& request) { return host_.proxy(request); }

  // The host watches over submitted jobs. From this call until they have all ended, it is started
  // again without waiting for a request: when it dies, and by this node's next agent.
  void keep_running();

 private:
  std::vector<std::string> flags() const;
  bool may_stop();

  const AgentOptions options_;
  const GcsClient gcs_;
  const std::string jobs_marker_;
  // GPU profiles need dynolog's daemon from before the workload starts, and the host runs it.
  const bool has_dynolog_;
  std::atomic<bool> has_jobs_;
  LazyHost host_;
};

}  // namespace rayscope
