#pragma once

#include <map>
#include <set>

#include "ray/gcs/agent_directory.h"

namespace rayscope {

// Calls the nodes' agents, and remembers their addresses between calls. Thread-safe.
class AgentChannels {
 public:
  explicit AgentChannels(std::shared_ptr<const GcsClient> gcs) : gcs_(std::move(gcs)) {}

  template <typename Answer>
  Result<Answer> call(const std::string& node_id, Deadline deadline,
                      const std::function<Result<Answer>(const RpcChannel&)>& ask) {
    std::optional<Address> known;
    if (const MutexLock lock(mutex_); addresses_.contains(node_id)) known = addresses_[node_id];
    if (known) {
      Result<Answer> answer = ask(RpcChannel(*known, gcs_->credentials()));
      // It may have come back on another port.
      if (answer || answer.error().kind != ErrorKind::Unavailable) return answer;
    }
    TRY_ASSIGN(const AgentAddress found, find_agent(*gcs_, node_id, deadline));
    {
      const MutexLock lock(mutex_);
      addresses_[node_id] = found.grpc;
    }
    return ask(RpcChannel(found.grpc, gcs_->credentials()));
  }

  void keep_only(const std::set<std::string>& node_ids) {
    const MutexLock lock(mutex_);
    std::erase_if(addresses_, [&](const auto& entry) { return !node_ids.contains(entry.first); });
  }

 private:
  const std::shared_ptr<const GcsClient> gcs_;
  Mutex mutex_;
  std::map<std::string, Address> addresses_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
