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

  // Call this when a job is submitted, because the host monitors jobs. Until all jobs have ended, a
  // host that dies is restarted at once, and so is the host of a restarted agent.
  void keep_running();

 private:
  std::vector<std::string> flags() const;
  bool may_stop();

  const AgentOptions options_;
  const GcsClient gcs_;
  const std::string jobs_marker_;
  // The host runs dynolog's daemon, which GPU profiles need to have started before the workload.
  const bool has_dynolog_;
  std::atomic<bool> has_jobs_;
  LazyHost host_;
};

}  // namespace rayscope
