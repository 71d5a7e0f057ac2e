#pragma once

#include <optional>
#include <string>
#include <vector>

#include "archive/history_folder.h"
#include "base/result.h"
#include "net/address.h"

namespace rayscope {

class Archive;
class Run;

inline constexpr int kDefaultServerPort = 8266;
inline constexpr int kDefaultIntakePort = 8267;

// What Ray would have started its own dashboard head with.
struct DashboardOptions {
  Address listen;
  int port_retries = 0;
  bool serves = true;  // off with --include-dashboard=false
  std::string python;
  std::vector<std::string> flags;
  bool watches_platform_events = false;
};

struct ServerOptions {
  Address gcs;
  Address listen{"127.0.0.1", kDefaultServerPort};  // on a head node, the dashboard's host
  std::vector<std::string> allowed_hosts;
  bool show_env_vars = false;
  std::string history_file;
  HistorySettings history;
  std::string notify_url;
  std::string history_problem;  // why the settings could not be read

  // Set when the server starts with a head node.
  bool native = false;
  bool tasks_are_pushed = true;
  std::string node_ip;
  std::string session_dir;
  std::string ray_commit;
  std::optional<DashboardOptions> dashboard;  // set if the server replaces Ray's dashboard head
};

// These serve until a stop signal, and then end the process. Call block_stop_signals() first.
Error serve_cluster(const ServerOptions& options);
Error serve_recording(const ServerOptions& options, Run& run);
Error serve_archive(const ServerOptions& options, Archive& archive);

}  // namespace rayscope
