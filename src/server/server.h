#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "net/address.h"

namespace rayscope {

inline constexpr int kDefaultServerPort = 8266;

struct ServerOptions {
  Address gcs;
  Address listen{"127.0.0.1", kDefaultServerPort};
  std::vector<std::string> allowed_hosts;
  bool show_env_vars = false;

  // Set when the server starts with a head node.
  bool native = false;
  std::string node_ip;
  std::string session_dir;
};

// Serves until a stop signal, and then ends the process. Call block_stop_signals() first.
Error run_server(const ServerOptions& options);

}  // namespace rayscope
