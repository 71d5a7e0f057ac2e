#pragma once

#include <set>

#include "base/clock.h"
#include "base/result.h"
#include "model/column.h"
#include "model/stack.h"
#include "ray/agent/agent_calls.h"
#include "ray/gcs/gcs_client.h"
#include "ray/nodes/log_client.h"
#include "ray/tasks/task_gauges.h"
#include "state/health.h"
#include "state/notes.h"

namespace rayscope {

class Reader;
class Store;

// Says whether the job with this submission id has been deleted from the cluster.
using IsJobDeleted = std::function<bool(std::string_view submission_id)>;

// Where the state service's data comes from. LiveSources reads a running cluster into the store.
// RecordedSources has only the store, and refuses whatever needs the cluster itself.
class Sources {
 public:
  virtual ~Sources() = default;

  virtual const ClusterIdentity& identity() const = 0;
  // False for a recording, whose data does not become newer when it is asked for again.
  virtual bool is_live() const = 0;

  // Makes the resource's stored rows as current as the cluster can afford.
  virtual Result<Notes> refresh(Resource resource, Deadline deadline) = 0;
  // Like refresh(), but also waits for a new read of a large table, or for the statistics that
  // Ray's own agents publish. It may scrape those agents, so it is only for what a user asks.
  virtual Result<Notes> refresh_patiently(Resource resource, Deadline deadline) {
    return refresh(resource, deadline);
  }
  // Makes the rows with this id current, or fails.
  virtual Result<Notes> fetch(Resource resource, std::string_view id, Deadline deadline) = 0;
  // For a list of tasks that shows their spans or log offsets, which an older Ray does not push.
  virtual Result<Notes> refresh_task_details(Deadline deadline) = 0;
  // Makes sure that the nodes' CPU, memory and resources are sampled from now on.
  virtual Result<Notes> start_sampling_nodes() = 0;

  // A GCS that is down is a result, not an error.
  virtual Result<HealthCheck> check_gcs(Deadline deadline) const = 0;
  // For how long the GCS has left a server's routine reads unanswered. It asks nothing itself.
  virtual Clock::duration gcs_silence() { return {}; }
  // Reads the GCS's key-value store.
  virtual Result<std::optional<std::string>> gcs_value(std::string_view space, std::string_view key,
                                                       Deadline deadline) const = 0;
  // The answer is valid for the submission ids that begin with `prefix`.
  virtual Result<IsJobDeleted> deleted_jobs(std::string_view prefix, Deadline deadline) const = 0;
  virtual Result<std::unique_ptr<LogClient>> connect_to_logs(std::string_view node_id,
                                                             Deadline deadline) const = 0;
  // Fails if sample_process() can never succeed.
  virtual Status check_has_processes() const = 0;
  // Returns what py-spy prints.
  virtual Result<std::string> sample_process(std::string_view node_id,
                                             const StackSampling& sampling,
                                             Deadline deadline) const = 0;
  // These give one result for each process, in order. One that failed has a `problem`.
  virtual std::vector<ProcessStack> stacks(const std::vector<StackRequest>& requests,
                                           Deadline deadline) = 0;
  virtual std::vector<ProcessProfile> profile(const ProfileRequest& request, Deadline deadline) = 0;
  // By node id. Nodes that are dead or do not answer are left out.
  virtual std::map<std::string, TaskGauges> task_gauges(const std::set<std::string>& node_ids,
                                                        Deadline deadline) const = 0;
};

// The fact in which a server keeps why its notifications do not arrive.
inline constexpr const char* kNotifyProblemFact = "notify_problem";

// Adds to `notes` what the store knows to be missing from the resource's rows.
Status note_stored_losses(Store& store, Resource resource, Deadline deadline, Notes& notes);

}  // namespace rayscope
