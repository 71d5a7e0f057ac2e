#pragma once

#include "state/sources/sources.h"

namespace rayscope {

// The sources of a recording. There is no cluster to ask, so a refresh only reports how old the
// data is and what it lacks.
class RecordedSources : public Sources {
 public:
  RecordedSources(Store& store, ClusterIdentity identity)
      : store_(store), identity_(std::move(identity)) {}

  const ClusterIdentity& identity() const override { return identity_; }
  bool is_live() const override { return false; }
  Result<Notes> refresh(Resource resource, Deadline deadline) override;
  Result<Notes> fetch(Resource resource, std::string_view id, Deadline deadline) override;
  Result<Notes> refresh_task_details(Deadline deadline) override;
  Result<Notes> start_sampling_nodes() override;
  Result<HealthCheck> check_gcs(Deadline deadline) const override;
  Result<std::optional<std::string>> gcs_value(std::string_view space, std::string_view key,
                                               Deadline deadline) const override;
  Result<IsJobDeleted> deleted_jobs(std::string_view prefix, Deadline deadline) const override;
  Result<std::unique_ptr<LogClient>> connect_to_logs(std::string_view node_id,
                                                     Deadline deadline) const override;
  Status check_has_processes() const override;
  Result<std::string> sample_process(std::string_view node_id, const StackSampling& sampling,
                                     Deadline deadline) const override;
  std::vector<ProcessStack> stacks(const std::vector<StackRequest>& requests,
                                   Deadline deadline) override;
  std::vector<ProcessProfile> profile(const ProfileRequest& request, Deadline deadline) override;
  std::map<std::string, TaskGauges> task_gauges(const std::set<std::string>& node_ids,
                                                Deadline deadline) const override;

 private:
  Store& store_;
  const ClusterIdentity identity_;
};

}  // namespace rayscope
