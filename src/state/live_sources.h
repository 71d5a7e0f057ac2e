#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "ray/table_reads.h"
#include "state/node_sources.h"
#include "state/paced_read.h"
#include "state/sources.h"
#include "store/store.h"

namespace rayscope {

struct SourceOptions {
  bool show_env_vars = false;
  Millis read_timeout = 60s;
  std::int64_t max_tasks = 2'000'000;
};

// One run of one cluster. Reads fail once another cluster has taken its address.
class LiveSources final : public Sources {
 public:
  LiveSources(Store& store, std::shared_ptr<const GcsClient> gcs, ClusterIdentity identity,
              const SourceOptions& options);

  const ClusterIdentity& identity() const override { return identity_; }
  Result<Notes> refresh(Resource resource, Deadline deadline) override;
  Result<Notes> fetch(Resource resource, std::string_view id, Deadline deadline) override;

  void read_tasks_in_background(bool on) { reads_.at(Resource::Tasks).set_background(on); }

 private:
  Status check_same_cluster(Deadline deadline) const;
  Status check_tasks_are_readable() const;
  // An empty `id` reads all.
  Result<ReadCost> read_table(Resource resource, std::string_view id, Deadline deadline);
  Result<TableRead> read_rows(Resource resource, std::string_view id, Deadline deadline);
  Result<ReadCost> read_all_tasks(Deadline deadline);
  void note_missing_tasks(Notes& notes) const;

  Store& store_;
  const std::shared_ptr<const GcsClient> gcs_;
  const ClusterIdentity identity_;
  const SourceOptions options_;
  const Intake intake_;
  std::mutex nodes_mutex_;
  std::vector<NodeInfo> nodes_;
  std::atomic<std::int64_t> missing_tasks_ = 0;
  NodeSources node_sources_;
  std::map<Resource, PacedRead> reads_;
};

}  // namespace rayscope
