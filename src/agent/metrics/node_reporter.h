#pragma once

#include <optional>
#include <set>

#include "agent/agent_options.h"
#include "base/json.h"
#include "base/mutex.h"
#include "base/outage_log.h"
#include "base/periodic.h"
#include "metrics/accelerators/collector.h"
#include "metrics/node_stats.h"
#include "metrics/registry.h"
#include "model/node_usage.h"
#include "ray/gcs/gcs_publisher.h"

namespace rayscope {

GcsPublisher publisher_for(const AgentOptions& options, const GcsClient& gcs);

// Measures the node every few seconds, and gives the results to the registry and to Ray's
// dashboard. If one source fails, the others are still reported.
class NodeReporter {
 public:
  struct Latest {
    std::set<int> raylet_pids;  // its workers and drivers
    Accelerators accelerators;
  };

  // `registry` is null if metrics are off.
  NodeReporter(const AgentOptions& options, const GcsClient& gcs, int raylet_pid,
               Registry* registry);

  Vitals vitals() const;
  Latest latest() const;

 private:
  Clock::duration report();
  NodeStats read_host(Clock::time_point now);
  void read_processes(NodeStats& stats);
  void read_cluster(NodeStats& stats);
  std::optional<double> ray_setting(const std::string& name);
  Millis report_interval();

  const AgentOptions& options_;
  const GcsClient& gcs_;
  const int raylet_pid_;
  Registry* const registry_;
  const Millis round_;
  const NodeIdentity identity_;
  const HostRoots roots_;
  RpcChannel raylet_;
  GcsPublisher publisher_;
  CpuCollector cpu_;
  DiskTrafficCollector disks_;
  NetworkCollector network_;
  ProcessCollector processes_;
  AcceleratorCollector accelerators_;
  mutable Mutex vitals_mutex_;
  Vitals vitals_ ABSL_GUARDED_BY(vitals_mutex_);
  Latest latest_ ABSL_GUARDED_BY(vitals_mutex_);
  double boot_time_ = 0;
  int gcs_pid_ = 0;
  int quick_rounds_left_;
  std::optional<Json> system_config_;
  OutageLog raylet_outage_{"list the raylet's workers"};
  OutageLog node_counts_outage_{"count the cluster's nodes"};
  OutageLog publish_outage_{"publish this node's statistics"};
  Periodic thread_;
};

}  // namespace rayscope
