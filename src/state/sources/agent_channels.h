#pragma once

#include <map>
#include <set>

#include "ray/gcs/agent_directory.h"

namespace rayscope {

// Calls the nodes' agents, and remembers how to reach them between calls. Thread-safe.
class AgentChannels {
 public:
  explicit AgentChannels(std::shared_ptr<const GcsClient> gcs) : gcs_(std::move(gcs)) {}

  template <typename Answer>
  Result<Answer> call(const std::string& node_id, Deadline deadline,
                      const std::function<Result<Answer>(const RpcChannel&)>& ask) {
    const auto ask_and_remember = [&](Agent agent) {
      if (!agent.channel)
        agent.channel = std::make_shared<RpcChannel>(agent.address, gcs_->credentials());
      Result<Answer> answer = ask(*agent.channel);
      const MutexLock lock(mutex_);
      // After a failure, the connection may be dead without either side knowing.
      if (!answer || agents_.size() >= kMostKeptConnections) agent.channel.reset();
      agents_[node_id] = agent;
      return answer;
    };
    std::optional<Agent> known;
    if (const MutexLock lock(mutex_); agents_.contains(node_id)) known = agents_[node_id];
    if (known) {
      Result<Answer> answer = ask_and_remember(*std::move(known));
      // It may have come back on another port.
      if (answer || answer.error().kind != ErrorKind::Unavailable) return answer;
    }
    TRY_ASSIGN(const AgentAddress found, find_agent(*gcs_, node_id, deadline));
    return ask_and_remember({found.grpc});
  }

  void keep_only(const std::set<std::string>& node_ids) {
    const MutexLock lock(mutex_);
    std::erase_if(agents_, [&](const auto& entry) { return !node_ids.contains(entry.first); });
  }

 private:
  // Connecting costs an idle agent more than answering, but thousands of connections cost the
  // server much memory.
  static constexpr std::size_t kMostKeptConnections = 64;

  struct Agent {
    Address address;
    std::shared_ptr<const RpcChannel> channel;
  };

  const std::shared_ptr<const GcsClient> gcs_;
  Mutex mutex_;
  std::map<std::string, Agent> agents_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
