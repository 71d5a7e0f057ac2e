#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/client/connection.h"
#include "cli/client/discovery.h"
#include "cli/commands/command_list.h"
#include "net/http/origin.h"
#include "server/server.h"
#include "server/watch/webhook.h"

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
  options.tasks_are_pushed = !arguments.has("--tasks-not-pushed");
  options.ray_commit = arguments.get("--ray-commit");
  if (options.native) options.allowed_hosts.push_back(options.node_ip);
  std::ranges::move(allowed_hosts_setting(), std::back_inserter(options.allowed_hosts));
  if (arguments.has("--dashboard-host")) {
    const auto number = [&](const char* flag) {
      return static_cast<int>(parse_int(arguments.get(flag)).value_or(0));
    };
    options.dashboard = {{arguments.get("--dashboard-host"), number("--dashboard-port")},
                         number("--dashboard-port-retries"),
                         !arguments.has("--dashboard-off"),
                         arguments.get("--python"),
                         arguments.all("--dashboard-flag"),
                         arguments.has("--platform-events")};
  }
  options.history_file = arguments.get("--history");
  if (arguments.has("--history") && !arguments.has("--address")) {
    TRY_ASSIGN(options.history_file, find_recording(options.history_file));
    if (access(options.history_file.c_str(), F_OK) == 0) return serve_recording(options);
    if (!find_cluster("", false, 10s))
      return invalid("there is no recording {}, and no cluster to make one of.",
                     quote(options.history_file));
  }
  // In Native mode the cluster depends on this server, so a bad history setting does not stop it.
  const auto history = history_settings();
  if (!history && !options.native) return history.error();
  if (history) options.history = *history;
  options.notify_url = trim(env("RAYSCOPE_NOTIFY").value_or(""));
  if (!options.notify_url.empty() && !options.native) TRY(Webhook::at(options.notify_url));
  if (!history) options.history_problem = history.error().message;
  TRY_ASSIGN(const FoundCluster found, find_cluster(arguments.get("--address"), false, 10s));
  if (!found.gcs)
    return invalid("{} serves a recording, not a cluster.", found.server->address.to_string());
  options.gcs = found.gcs->address();
  return serve_cluster(options);
}

}  // namespace

std::vector<Command> serve_commands() {
  using Kind = Option::Kind;
  return {
      {"serve",
       "Follow a cluster, and answer for it over HTTP.",
       {{"--address", "The cluster, as for `list`."},
        {"--history",
         "The file to record to. If it exists and there is no --address, it is served instead."},
        {"--port", "8266 by default; 0 picks a free one."},
        {"--host", "The address to listen on. 127.0.0.1 by default."},
        {"--allow-host",
         "A host name under which the server may be called while token auth is off.",
         Kind::Repeated},
        {"--show-env-vars", "Keep and show the values of env_vars in runtime environments.",
         Kind::Flag},
        // For the Python package, which starts the server with a head node.
        {"--native", "", Kind::Flag},
        {"--tasks-not-pushed", "", Kind::Flag},
        {"--node-ip", ""},
        {"--ray-commit", ""},
        {"--python", ""},
        {"--dashboard-host", ""},
        {"--dashboard-port", ""},
        {"--dashboard-port-retries", ""},
        {"--dashboard-off", "", Kind::Flag},
        {"--dashboard-flag", "", Kind::Repeated},
        {"--platform-events", "", Kind::Flag},
        {"--session-dir", ""}},
       serve}};
}

}  // namespace rayscope
