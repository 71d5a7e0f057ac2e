#include "cli/client/connection.h"

#include <thread>

#include "api/route.h"
#include "archive/runs/archive.h"
#include "base/log.h"
#include "base/system.h"
#include "base/units.h"
#include "cli/client/discovery.h"
#include "cli/output/terminal.h"
#include "state/live_cluster.h"

namespace rayscope {
namespace {

constexpr double kAgeWorthSayingMs = 5000;
// The first question to an archived run downloads all of it.
constexpr int kTimeoutsForADownload = 20;

// The SDK has only an address to name a recording with.
bool is_address_of_a_run(std::string_view address) {
  return address.starts_with("file://") || address.starts_with("s3://") || address.starts_with('/');
}

// Destroying a LiveCluster waits for its calls to frozen nodes. That happens on a detached thread,
// so that a command can exit as soon as it has its answer.
std::shared_ptr<StateService> closed_in_background(std::shared_ptr<LiveCluster> cluster) {
  StateService* service = &cluster->service();
  return {service, [cluster = std::move(cluster)](StateService*) mutable {
            std::thread([last = std::move(cluster)] {}).detach();
          }};
}

}  // namespace

std::vector<Option> with_connection_options(std::vector<Option> own) {
  own.insert(
      own.end(),
      {
          {"--address",
           "A GCS (HOST:PORT), a rayscope server or Ray dashboard (http://...) or ray://HOST:PORT. "
           "By default RAY_API_SERVER_ADDRESS, RAY_ADDRESS, or the latest cluster on this "
           "machine."},
          {"--history",
           "Answer from a recording instead: a file, a run's name or its URL in an archive, "
           "`latest`, or a time at which it ran."},
          {"--timeout", "Seconds to wait, or a duration such as 500ms. 30 by default."},
          {"--direct", "Read the cluster itself, even if it has a rayscope server.",
           Option::Kind::Flag},
          {"--show-env-vars",
           "Show the values of env_vars in runtime environments. Implies --direct.",
           Option::Kind::Flag},
      });
  return own;
}

Result<std::shared_ptr<StateService>> open_recorded_run(const std::string& typed, Millis timeout) {
  TRY_ASSIGN(const auto run, find_run(typed, after(timeout)));
  return run->state(after(timeout * kTimeoutsForADownload));
}

bool shows_env_vars(const Arguments& arguments) {
  return arguments.has("--show-env-vars") || env_flag("RAYSCOPE_SHOW_ENV_VARS");
}

Result<ApiClient> connect(const Arguments& arguments, std::string_view default_timeout) {
  silence_log();
  TRY_ASSIGN(const Millis timeout, parse_timeout(arguments.get("--timeout", default_timeout)));
  if (arguments.has("--history") && arguments.has("--address"))
    return invalid("give --history or --address, not both.");
  if (const std::string address = arguments.get("--address");
      arguments.has("--history") || is_address_of_a_run(address)) {
    TRY_ASSIGN(auto recording, open_recorded_run(arguments.get("--history", address), timeout));
    return ApiClient::local(std::move(recording), timeout);
  }
  const bool use_server = !arguments.has("--direct") && !shows_env_vars(arguments);
  TRY_ASSIGN(const FoundCluster found,
             find_cluster(arguments.get("--address"), use_server, timeout));
  if (found.server) return ApiClient::remote(found.server->address, found.server->token, timeout);
  if (!found.why_no_server.empty()) {
    print_note("note", "reading the cluster directly, with only the tasks that the GCS holds: " +
                           found.why_no_server);
  }
  TRY_ASSIGN(const ClusterIdentity identity, found.gcs->identity(after(timeout)));
  const SourceOptions options{.show_env_vars = shows_env_vars(arguments), .read_timeout = timeout};
  TRY_ASSIGN(auto store, Store::open({}));
  auto cluster = std::make_shared<LiveCluster>(std::move(store), found.gcs, identity, options);
  return ApiClient::local(closed_in_background(std::move(cluster)), timeout);
}

void print_notes(const Json& answer) {
  for (const Json& warning : elements(member(answer, "warnings")))
    print_note("warning", text_of(warning));
  const double age_ms = number_of(member(answer, "age_ms")).value_or(0);
  if (age_ms > kAgeWorthSayingMs && member(answer, "partial") != true) {
    print_note("note", fmt::format("this answer is {} old.", format_duration(age_ms)));
  }
}

}  // namespace rayscope
