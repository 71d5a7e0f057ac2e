#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/ray_dialect.h"
#include "net/address.h"

namespace rayscope {

// The command line that the raylet gives its agent.
struct AgentOptions {
  std::string node_id;  // hex
  std::string node_ip;
  std::string cluster_id;  // hex
  std::string session_name;
  Address gcs;
  bool is_head = false;

  // A port of 0 means any free port.
  int grpc_port = 0;
  int http_port = 52365;
  int metrics_port = 0;
  int raylet_port = 0;

  std::string temp_dir;
  std::string session_dir;
  std::string log_dir;
  std::string log_file_name = "dashboard_agent.log";
  std::string stdout_path;  // if empty, the inherited stream is kept
  std::string stderr_path;
  std::int64_t log_rotate_bytes = 0;
  int log_backup_count = 0;

  bool minimal = false;  // Ray's dashboard packages are not installed
  bool collect_metrics = true;
  bool collect_gpu_metrics = true;

  // rayscope's start-up hook adds these to Ray's own flags.
  std::string python;
  std::string agent_script;
  std::string ray_version;

  // The unparsed command line, for Python processes that take the same flags.
  std::vector<std::string> words;

  RayDialect dialect() const { return RayDialect::of(ray_version); }
};

// Reads `--name=value` and bare `--name` flags. Unknown ones are ignored, as newer Rays add some.
Result<AgentOptions> parse_agent_options(const std::vector<std::string>& words);

}  // namespace rayscope
