#include <unistd.h>

#include "archive/runs/archive.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/client/connection.h"
#include "cli/client/discovery.h"
#include "cli/commands/command_list.h"
#include "net/http/origin.h"
#include "server/server.h"
#include "server/watch/webhook.h"
#include "state/recorded_cluster.h"

namespace rayscope {
namespace {

constexpr Millis kFirstFetchTime = 10min;

Result<std::shared_ptr<Run>> opened_run(const std::string& typed) {
  const Deadline deadline = after(kFirstFetchTime);
  TRY_ASSIGN(auto run, find_run(typed, deadline));
  TRY(run->state(deadline));
  return run;
}

// Whether --history names a file to record to, given that it could not be opened.
bool names_new_file(const std::string& typed, const Error& why_not_opened) {
  if (typed.find("://") != std::string::npos || access(typed.c_str(), F_OK) == 0) return false;
  if (typed.ends_with(".rayscope")) return true;
  if (why_not_opened.kind == ErrorKind::NotFound)
    return typed != "latest" && !parse_time_span(typed, unix_ms(), unix_ms());
  // Any other failure than that of a missing file is about a run that exists.
  const auto as_file = open_recording(typed);
  return !as_file && as_file.error().message == why_not_opened.message;
}

Result<int> serve(const Arguments& arguments) {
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
  if (arguments.has("--archive")) {
    if (arguments.has("--address") || arguments.has("--history"))
      return invalid(
          "--archive serves all runs, so give neither --address nor --history with it. To upload a "
          "cluster's recording, set RAYSCOPE_ARCHIVE.");
    block_stop_signals();
    TRY_ASSIGN(const auto archive, Archive::open(arguments.get("--archive")));
    return serve_archive(options, *archive);
  }
  options.history_file = arguments.get("--history");
  if (arguments.has("--history") && !arguments.has("--address")) {
    const auto run = opened_run(options.history_file);
    if (run) {
      block_stop_signals();  // only now, so that Ctrl-C ends a long fetch
      return serve_recording(options, **run);
    }
    if (!names_new_file(options.history_file, run.error())) return run.error();
    if (!find_cluster("", false, 10s)) {
      if (run.error().kind == ErrorKind::NotFound) return run.error();
      return invalid("there is no recording {}, and no cluster to make one of.",
                     quote(options.history_file));
    }
  }
  block_stop_signals();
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
  return {{"serve",
           "Answer over HTTP for a cluster, a recording, or all runs of an archive.",
           {{"--address", "The cluster, as for `list`."},
            {"--history",
             "The file to record to. Without --address, a recording or an archived run is served "
             "instead."},
            {"--archive",
             "Serve all runs of this archive: s3://bucket/prefix or a folder. With no value, "
             "RAYSCOPE_ARCHIVE, or else the history folder.",
             Kind::Optional},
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
