#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "base/mutex.h"
#include "ray/gcs/driver_ends.h"
#include "ray/gcs/table_reads.h"
#include "ray/tasks/task_reads.h"
#include "state/libraries/library_sources.h"
#include "state/sources/node_sources.h"
#include "state/sources/paced_read.h"
#include "state/sources/process_sources.h"
#include "state/sources/sources.h"
#include "state/sources/table_follower.h"
#include "store/store.h"

namespace rayscope {

struct SourceOptions {
  bool show_env_vars = false;
  Millis read_timeout = 60s;
  bool tasks_are_pushed = false;
};

inline constexpr std::int64_t kMaxTasksInScratchStore = 2'000'000;

// Reads one run of a live cluster into the store. Reads fail once another cluster has taken its
// address.
class LiveSources final : public Sources {
 public:
  LiveSources(Store& store, std::shared_ptr<const GcsClient> gcs, ClusterIdentity identity,
              const SourceOptions& options);

  const ClusterIdentity& identity() const override { return identity_; }
  bool is_live() const override { return true; }
  Result<Notes> refresh(Resource resource, Deadline deadline) override;
  Result<Notes> refresh_patiently(Resource resource, Deadline deadline) override;
  Result<Notes> fetch(Resource resource, std::string_view id, Deadline deadline) override;
  Result<Notes> refresh_task_details(Deadline deadline) override;

  // These are in live_calls.cc.
  Result<Notes> start_sampling_nodes() override;
  Result<HealthCheck> check_gcs(Deadline deadline) const override;
  Clock::duration gcs_silence() override { return reads_.at(Resource::Nodes).unanswered_for(); }
  Result<std::optional<std::string>> gcs_value(std::string_view space, std::string_view key,
                                               Deadline deadline) const override;
  Result<IsJobDeleted> deleted_jobs(std::string_view prefix, Deadline deadline) const override;
  Result<std::unique_ptr<LogClient>> connect_to_logs(std::string_view node_id,
                                                     Deadline deadline) const override;
  Status check_has_processes() const override { return {}; }
  Result<std::string> sample_process(std::string_view node_id, const StackSampling& sampling,
                                     Deadline deadline) const override;
  std::vector<ProcessStack> stacks(const std::vector<StackRequest>& requests,
                                   Deadline deadline) override;
  std::vector<ProcessProfile> profile(const ProfileRequest& request, Deadline deadline) override;
  std::map<std::string, TaskGauges> task_gauges(const std::set<std::string>& node_ids,
                                                Deadline deadline) const override;

  // The remaining public methods are for the server, which owns the LiveCluster.

  const GcsClient& gcs() const { return *gcs_; }
  // From now on, reads the GCS's tables in the background.
  void follow_tables();
  // Reads every table but the tasks and the autoscaler's as soon as its pacing allows.
  void poll_soon();
  // Infers the outcomes of tasks whose end Ray will never report, from what is stored.
  Status settle_tasks();
  // While this is off, the agents are trusted to push every task. The GCS is then read only for
  // the details that an older Ray does not push.
  void read_tasks_from_gcs(bool on);
  void note_pushed_tasks();
  std::optional<Clock::time_point> last_task_read() {
    return reads_.at(Resource::Tasks).last_success();
  }
  // Whether the latest read of the GCS may have counted this attempt as lost.
  bool may_be_counted_as_evicted(const TaskUpdate& update) const;
  // Whether that read counted lost tasks, and the read before it counted a different number.
  bool evictions_are_in_doubt() const { return evictions_are_in_doubt_; }

  Result<Notes> refresh_vitals_in_background(Deadline deadline) {
    return node_sources_.refresh_vitals_in_background(nodes(), deadline);
  }
  // Returns whether any library is in use.
  Result<bool> follow_libraries(Deadline deadline) {
    return library_sources_.follow(nodes(), deadline);
  }
  Status hear_rays_agents() { return process_sources_.hear_rays_agents(false, Deadline::max()); }
  void refresh_events_of(const std::vector<NodeInfo>& nodes, Deadline deadline) {
    node_sources_.refresh_events_of(nodes, deadline);
  }
  Status add_events(std::span<const Row> rows, bool second_hand = false) {
    return node_sources_.add_events(rows, second_hand);
  }

  const DecodeContext& decoding() const { return decoding_; }
  std::vector<NodeInfo> nodes();
  // When the GCS last answered, or an agent last pushed tasks.
  std::optional<std::int64_t> last_seen_ms() const;

 private:
  Status check_same_cluster(Deadline deadline) const;
  Status check_tasks_are_readable() const;
  // An empty `id` reads the whole table.
  Result<ReadCost> read_table(Resource resource, std::string_view id, Deadline deadline);
  Result<ReadCost> read_all_jobs(Deadline deadline);
  bool has_finished(std::string_view task_id, Deadline deadline);
  bool has_unpushed_details() const;
  bool has_unread_details();
  Notes refresh_beside_pushes(Deadline deadline, std::string_view what_is_missing);
  Result<ReadCost> read_all_tasks(Deadline deadline);
  Status store_tasks(std::span<const TaskUpdate> updates, FullTaskScan* scan);
  Result<bool> has_had_a_driver_for_a_while(Deadline deadline);
  Result<Notes> refresh_library(Resource resource, LibrarySources::Demand demand,
                                Deadline deadline);
  Result<Notes> refresh_source(Resource resource, Deadline deadline);

  // These are in state/tasks/live_outcomes.cc.
  Status settle_on_request(Resource resource, std::string_view id, Deadline deadline, Notes& notes);
  Status read_outcome_evidence(Deadline deadline, Notes& notes);
  Status read_outcome_evidence_for(const std::string& task_id, Deadline deadline);
  Status settle_workers();

  Store& store_;
  const std::shared_ptr<const GcsClient> gcs_;
  const ClusterIdentity identity_;
  const SourceOptions options_;
  const DecodeContext decoding_;
  Mutex nodes_mutex_;
  std::vector<NodeInfo> nodes_ ABSL_GUARDED_BY(nodes_mutex_);
  std::atomic<std::int64_t> missing_tasks_ = 0;
  std::atomic<std::int64_t> tasks_counted_at_ms_ = 0;
  std::atomic<bool> evictions_are_in_doubt_ = false;
  std::atomic<std::int64_t> last_seen_ms_ = 0;
  std::atomic<Clock::time_point> last_push_;
  std::atomic<bool> reads_tasks_ = true;
  std::atomic<std::int64_t> nodes_read_at_ms_ = 0;
  std::atomic<bool> follows_tables_ = false;
  std::atomic<bool> has_settled_tasks_ = false;
  DriverEnds driver_ends_;
  NodeSources node_sources_;
  std::map<Resource, TableFollower> followers_;
  std::map<Resource, PacedRead> reads_;
  // These come last, as their threads use the reads.
  ProcessSources process_sources_;
  LibrarySources library_sources_;
};

}  // namespace rayscope
