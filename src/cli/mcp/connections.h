#pragma once

#include "archive/runs/archive.h"
#include "cli/client/api_client.h"
#include "cli/command.h"
#include "cloudwatch/node_secrets.h"

namespace rayscope::mcp {

inline constexpr std::string_view kLatestRun = "latest";

// What the tools may read: the cluster or recording that the command's options name, and the runs
// of one archive. Safe to use from any thread.
class Connections {
 public:
  Connections(Arguments options, Millis timeout);

  // Connects anew, as clusters come and go while an assistant runs. `run` is empty, or the name of
  // a run of the archive.
  Result<ApiClient> to(const std::string& run);
  Result<std::shared_ptr<Archive>> archive();
  // Replaces `latest` by a name, and returns any other text as it is.
  Result<std::string> name_of_run(const std::string& typed);
  Result<std::shared_ptr<StateService>> open_run(const std::string& run, Deadline deadline);
  Millis timeout() const { return timeout_; }

  struct Secrets {
    KnownSecrets::List values;
    std::string why_incomplete;
  };
  // The values to mask in the logs of `run`. A live node's logs come unmasked.
  Secrets secrets(const std::string& run);

 private:
  Result<std::vector<std::string>> runtime_envs() const;

  const Arguments options_;
  const Millis timeout_;
  cloudwatch::NodeSecrets secrets_;
  Mutex mutex_;
  std::shared_ptr<Archive> archive_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope::mcp
