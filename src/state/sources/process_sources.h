#pragma once

#include "model/stack.h"
#include "processes/process_history.h"
#include "ray/decode_context.h"
#include "ray/gcs/gcs_client.h"
#include "state/notes.h"
#include "state/processes/worker_roles.h"
#include "state/sources/agent_channels.h"
#include "state/sources/node_poll.h"
#include "store/store.h"

namespace rayscope {

// Reads each node's processes from its agent, and stores them with the worker, actor and job that
// each belongs to.
class ProcessSources {
 public:
  // Brings the workers, their actors and their jobs up to date, as far as it can by the deadline.
  using RefreshRoles = std::function<void(Deadline)>;

  ProcessSources(Store& store, std::shared_ptr<const GcsClient> gcs, DecodeContext decoding,
                 RefreshRoles refresh_roles);

  Result<Notes> refresh(const std::vector<NodeInfo>& nodes, Deadline deadline);
  // Waits for the next statistics of the nodes that refresh() found to have Ray's own agent. With
  // `only_unheard`, it waits only for those whose statistics are missing or old.
  Status hear_rays_agents(bool only_unheard, Deadline deadline);

  // These give one result for each process, in order. One that failed has a `problem`.
  std::vector<ProcessStack> stacks(const std::vector<StackRequest>& requests, Deadline deadline);
  std::vector<ProcessProfile> profile(const ProfileRequest& request, Deadline deadline);

 private:
  struct RaysAgent {
    std::unique_ptr<ProcessHistory> history;
    std::optional<Clock::time_point> heard_at;
  };

  Result<std::int64_t> ask(const NodeInfo& node, const NodePoll::OnReply& on_reply);
  Status store_rows(const std::string& node_id, std::vector<Row> rows);
  Result<std::shared_ptr<const WorkerRoles>> roles();
  Status forget_departed(const std::vector<NodeInfo>& alive);
  void note_rays_agents(Notes& notes);

  Store& store_;
  const std::shared_ptr<const GcsClient> gcs_;
  const DecodeContext decoding_;
  const RefreshRoles refresh_roles_;
  AgentChannels agents_{gcs_};

  Mutex roles_mutex_;
  std::shared_ptr<const WorkerRoles> roles_ ABSL_GUARDED_BY(roles_mutex_);
  Clock::time_point roles_read_at_ ABSL_GUARDED_BY(roles_mutex_);

  Mutex mutex_;
  std::map<std::string, RaysAgent> rays_agents_ ABSL_GUARDED_BY(mutex_);
  std::string why_unheard_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::set<std::string>> alive_ ABSL_GUARDED_BY(mutex_);

  NodePoll poll_{std::bind_front(&ProcessSources::ask, this)};
};

}  // namespace rayscope
