#pragma once

#include <map>
#include <string>
#include <vector>

#include "metrics/accelerators/accelerators.h"
#include "metrics/host/cpu.h"
#include "metrics/host/disk.h"
#include "metrics/host/memory.h"
#include "metrics/host/network.h"
#include "metrics/host/processes.h"
#include "model/metric_report.h"
#include "model/node_counts.h"

namespace rayscope {

struct NodeIdentity {
  std::string ip;
  std::string hostname;
  std::string session_name;
  std::string ray_version;
  bool is_head = false;
};

// One round of readings.
struct NodeStats {
  double time = 0;  // seconds since 1970, as is `boot_time`
  double boot_time = 0;
  CpuStats cpu;
  MemoryStats memory;
  std::map<std::string, DiskSpace> disks;  // by path
  DiskTraffic disk_traffic;
  NetworkTraffic network;
  Accelerators accelerators;

  std::optional<ProcessStats> gcs;
  std::optional<ProcessStats> raylet;
  std::optional<ProcessStats> agent;
  std::vector<ProcessStats> workers;  // includes drivers and the raylet's agents

  NodeCounts cluster;  // filled only on the head node
};

// Reports Ray's `ray_node_*`, `ray_tpu_*`, `ray_component_*` and `ray_cluster_*` metrics.
void report_node_metrics(const NodeIdentity& node, const NodeStats& stats, MetricSink& sink);

// The document from which Ray's dashboard fills its node and worker pages.
std::string node_stats_json(const NodeIdentity& node, const NodeStats& stats);

}  // namespace rayscope
