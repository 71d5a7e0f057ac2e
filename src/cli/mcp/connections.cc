#include "cli/mcp/connections.h"

#include "base/text.h"
#include "cli/client/connection.h"
#include "net/token.h"

namespace rayscope::mcp {
namespace {

std::string token_or_nothing() {
  const Result<std::string> token = load_token();
  return token ? *token : "";
}

}  // namespace

Connections::Connections(Arguments options, Millis timeout)
    : options_(std::move(options)),
      timeout_(timeout),
      secrets_(token_or_nothing(), [this] { return runtime_envs(); }) {}

Result<ApiClient> Connections::to(const std::string& run) {
  if (!run.empty()) {
    TRY_ASSIGN(auto state, open_run(run, after(timeout_)));
    return ApiClient::local(std::move(state), timeout_);
  }
  Result<ApiClient> client = connect(options_);
  if (client) return client;
  return fail(client.error().kind,
              "{}\nFor a cluster that has ended, find its name with `runs`, and pass it as `run`.",
              client.error().message);
}

Result<std::shared_ptr<Archive>> Connections::archive() {
  const MutexLock lock(mutex_);
  if (!archive_) {
    TRY_ASSIGN(archive_, Archive::open(options_.get("--archive")));
  }
  return archive_;
}

Result<std::string> Connections::name_of_run(const std::string& typed) {
  if (typed != kLatestRun) return typed;
  TRY_ASSIGN(const auto runs, archive());
  TRY_ASSIGN(const auto list, runs->list(after(timeout_)));
  if (list->not_read > 0)
    return fail(ErrorKind::Unavailable, "the latest run is not known: {}", list->why_partial);
  for (const auto& run : list->runs) {
    if (run->can_be_opened()) return run->name;
  }
  return fail(ErrorKind::NotFound, "{} has no run that can be read.", list->archive);
}

Result<std::shared_ptr<StateService>> Connections::open_run(const std::string& run,
                                                            Deadline deadline) {
  if (run.find('/') != std::string::npos)
    return invalid("run takes a name that `runs` lists, and no path or URL. {} is not one.",
                   quote(run));
  TRY_ASSIGN(const auto runs, archive());
  TRY_ASSIGN(const auto found, runs->run(run, deadline));
  return found->state(deadline);
}

Connections::Secrets Connections::secrets(const std::string& run) {
  const bool is_recorded = !run.empty() || options_.has("--history");
  const Status learnt = is_recorded ? Status() : secrets_.refresh();
  return {secrets_.list(), learnt ? "" : learnt.error().message};
}

// A server never gives out these values, so they are read from the cluster itself.
Result<std::vector<std::string>> Connections::runtime_envs() const {
  Arguments revealing = options_;
  revealing.add("--show-env-vars", "true");
  revealing.add("--timeout", fmt::format("{}ms", std::min<Millis>(timeout_, 5s).count()));
  TRY_ASSIGN(const ApiClient client, connect(revealing));
  std::vector<std::string> texts;
  for (const char* path : {"/api/v1/jobs", "/api/v1/runtime_envs"}) {
    TRY_ASSIGN(const Json page, client.get(path, {{"columns", "runtime_env"}, {"limit", "10000"}}));
    for (const Json& row : elements(member(page, "rows")))
      texts.push_back(to_json(member(row, "runtime_env")));
  }
  return texts;
}

}  // namespace rayscope::mcp
