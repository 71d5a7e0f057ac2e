#pragma once

#include "state/state_view.h"

namespace rayscope {

// What one worker or driver is to its job.
struct WorkerRole {
  std::string worker_id;
  std::string node_id;
  std::int64_t pid = 0;
  bool is_driver = false;
  bool is_live = false;
  std::int64_t start_ms = 0;  // 0 if Ray does not say
  std::int64_t end_ms = 0;
  std::string job_id;  // empty for a worker that has yet to be given a job
  std::string actor_id;
  std::string actor_name;
  std::string class_name;
  std::string task_name;  // of a running task, if it has no actor
};

// The workers and drivers that are alive or have just ended, as they are stored.
class WorkerRoles {
 public:
  explicit WorkerRoles(StateView& view);

  const std::multimap<std::pair<std::string, std::int64_t>, WorkerRole>& by_node_and_pid() const {
    return roles_;
  }
  // The worker that ran in this process; null if none did. `end_ms` is 0 for a live process.
  const WorkerRole* find(const std::string& node_id, std::int64_t pid, std::int64_t start_ms,
                         std::int64_t end_ms) const;

 private:
  std::multimap<std::pair<std::string, std::int64_t>, WorkerRole> roles_;
};

}  // namespace rayscope
