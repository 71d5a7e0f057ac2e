#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "ray/gcs/driver_ends.h"
#include "ray/gcs/table_reads.h"
#include "ray/tasks/task_reads.h"
#include "state/sources/node_sources.h"
#include "state/sources/paced_read.h"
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

// One run of one cluster. Reads fail once another cluster has taken its address.
class LiveSources final : public Sources {
 public:
  LiveSources(Store& store, std::shared_ptr<const GcsClient> gcs, ClusterIdentity identity,
              const SourceOptions& options);

  const ClusterIdentity& identity() const override { return identity_; }
  Result<Notes> refresh(Resource resource, Deadline deadline) override;
  Result<Notes> refresh_patiently(Resource resource, Deadline deadline) override;
  Result<Notes> fetch(Resource resource, std::string_view id, Deadline deadline) override;

  const GcsClient* gcs() const override { return gcs_.get(); }

  // The rest is for a server.

  // Reads the GCS's tables from now on without being asked.
  void follow_tables();
  // Reads the small ones as soon as their pace allows.
  void poll_soon();
  // Ends the tasks that nobody else will, as far as what has been read or pushed allows.
  Status settle_tasks();
  // While this is off, the tasks are those that were pushed.
  void read_tasks_from_gcs(bool on);
  std::optional<Clock::time_point> last_task_read() {
    return reads_.at(Resource::Tasks).last_success();
  }
  // Whether the latest read of the GCS may have taken this attempt for lost.
  bool may_be_counted_as_evicted(const TaskUpdate& update) const;
  // Whether that read found tasks to be lost, and the one before it another number of them.
  bool evictions_are_in_doubt() const { return evictions_are_in_doubt_; }

  Result<Notes> refresh_vitals_quietly(Deadline deadline) {
    return node_sources_.refresh_vitals_quietly(nodes(), deadline);
  }
  void refresh_events_of(const std::vector<NodeInfo>& nodes, Deadline deadline) {
    node_sources_.refresh_events_of(nodes, deadline);
  }
  Status add_events(std::span<const Row> rows, bool second_hand = false) {
    return node_sources_.add_events(rows, second_hand);
  }

  const DecodeContext& decoding() const { return decoding_; }
  std::vector<NodeInfo> nodes();
  // When the GCS last answered.
  std::optional<std::int64_t> last_seen_ms() const;

 private:
  Status check_same_cluster(Deadline deadline) const;
  Status check_tasks_are_readable() const;
  // An empty `id` reads all.
  Result<ReadCost> read_table(Resource resource, std::string_view id, Deadline deadline);
  Result<ReadCost> read_all_jobs(Deadline deadline);
  bool has_finished(std::string_view task_id, Deadline deadline);
  Result<ReadCost> read_all_tasks(Deadline deadline);
  Status store_tasks(std::span<const TaskUpdate> updates, FullTaskScan* census);
  Result<bool> has_had_a_driver_for_a_while(Deadline deadline);
  Result<Notes> refresh_source(Resource resource, Deadline deadline);

  // In live_fates.cc.
  Status settle_on_request(Resource resource, std::string_view id, Deadline deadline, Notes& notes);
  Status read_outcome_evidence(Deadline deadline, Notes& notes);
  Status read_outcome_evidence_for(const std::string& task_id, Deadline deadline);
  Status settle_workers();

  Store& store_;
  const std::shared_ptr<const GcsClient> gcs_;
  const ClusterIdentity identity_;
  const SourceOptions options_;
  const DecodeContext decoding_;
  std::mutex nodes_mutex_;
  std::vector<NodeInfo> nodes_;
  std::atomic<std::int64_t> missing_tasks_ = 0;
  std::atomic<std::int64_t> tasks_counted_at_ms_ = 0;
  std::atomic<bool> evictions_are_in_doubt_ = false;
  std::atomic<std::int64_t> last_seen_ms_ = 0;
  std::atomic<bool> reads_tasks_ = true;
  std::atomic<std::int64_t> nodes_read_at_ms_ = 0;
  std::atomic<bool> follows_tables_ = false;
  std::atomic<bool> has_settled_tasks_ = false;
  DriverEnds driver_ends_;
  NodeSources node_sources_;
  std::map<Resource, TableFollower> followers_;
  std::map<Resource, PacedRead> reads_;
};

}  // namespace rayscope
