#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace rayscope {

// The CPU, memory, disk and GPU use of a node's machine. A total of 0 means that it is not known.
struct Vitals {
  double cpu_percent = 0;
  std::int64_t memory_used = 0;
  std::int64_t memory_total = 0;
  std::int64_t disk_used = 0;  // of the disk that holds Ray's temp folder
  std::int64_t disk_free = 0;
  std::string metrics_problem;        // why the node exports no metrics, if it does not
  std::int64_t memory_limit = 0;      // the use at which Ray starts to kill workers
  std::optional<double> gpu_percent;  // the mean of the GPUs that give it
  std::int64_t gpu_memory_used = 0;
  std::int64_t gpu_memory_total = 0;
};

// What a native agent tells the server about itself.
struct AgentHello {
  std::string session_name;
  std::string node_id;
  std::string incarnation;
  std::int64_t dropped_events = 0;
  std::string log_folder;
};

}  // namespace rayscope
