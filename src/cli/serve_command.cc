#include "base/system.h"
#include "base/text.h"
#include "cli/command_list.h"
#include "cli/connection.h"
#include "cli/discovery.h"
#include "server/server.h"

namespace rayscope {
namespace {

Result<int> serve(const Arguments& arguments) {
  block_stop_signals();
  ServerOptions options{.allowed_hosts = arguments.all("--allow-host"),
                        .show_env_vars = shows_env_vars(arguments),
                        .native = arguments.has("--native"),
                        .node_ip = arguments.get("--node-ip", "127.0.0.1"),
                        .session_dir = arguments.get("--session-dir")};
  const auto port = parse_int(arguments.get("--port", std::to_string(kDefaultServerPort)));
  if (!port || *port < 0 || *port > 65535)
    return invalid("--port takes a number from 0 to 65535, not {}.",
                   quote(arguments.get("--port")));
  options.listen = {arguments.get("--host", options.listen.host), static_cast<int>(*port)};
  TRY_ASSIGN(const FoundCluster found, find_cluster(arguments.get("--address"), false, 10s));
  options.gcs = found.gcs->address();
  return run_server(options);
}

}  // namespace

std::vector<Command> serve_commands() {
  using Kind = Option::Kind;
  return {{"serve",
           "Follow a cluster, and answer for it over HTTP.",
           {{"--address", "The cluster, as for `list`."},
            {"--port", "8266 by default; 0 picks a free one."},
            {"--host", "The address to listen on. 127.0.0.1 by default."},
            {"--allow-host",
             "A host name under which the server may be called while token auth is off.",
             Kind::Repeated},
            {"--show-env-vars", "Keep and show the values of env_vars in runtime environments.",
             Kind::Flag},
            // For the Python package, which starts the server with a head node.
            {"--native", "", Kind::Flag},
            {"--node-ip", ""},
            {"--session-dir", ""}},
           serve}};
}

}  // namespace rayscope
