#include "server/archive/archive_site.h"

#include "api/archive_router.h"
#include "api/router.h"
#include "archive/layout.h"
#include "base/log.h"
#include "server/web_ui.h"

namespace rayscope {
namespace {

constexpr Millis kFirstListTime = 5s;

struct TargetInRun {
  std::string run;
  std::string rest;  // still percent-encoded, with the query
};

// Splits /runs/RUN/REST.
std::optional<TargetInRun> target_in_run(std::string_view target) {
  constexpr std::string_view kPrefix = "/runs/";
  if (!target.starts_with(kPrefix)) return std::nullopt;
  target.remove_prefix(kPrefix.size());
  const std::size_t end = std::min(target.find_first_of("/?"), target.size());
  const auto name = parse_target(target.substr(0, end));
  if (!name || name->segments.empty()) return std::nullopt;
  return TargetInRun{name->segments.front(), std::string(target.substr(end))};
}

// These do not look the run up, so they tell nobody without the token which
// runs there are.
std::optional<HttpResponse> archive_ui_file(std::string_view method, std::string_view path) {
  const auto inner = target_in_run(path);
  if (!inner) return answer_web_ui(method, path, UiPage::Archive);
  if (inner->rest == "/") return answer_web_ui(method, "/", UiPage::RunOfArchive);
  if (!inner->rest.empty()) return std::nullopt;
  // The page's addresses are relative, as is this one, so that a proxy may add
  // a prefix.
  HttpResponse moved = text_response(308, "A run's address ends in a slash.\n");
  moved.headers.emplace_back("Location", fmt::format("./{}/", percent_encode(inner->run)));
  return moved;
}

}  // namespace

Status ArchiveSite::check_settings() {
  const Deadline deadline = after(kFirstListTime);
  const auto listed = archive_.list(deadline);
  if (listed) return {};
  if (listed.error().kind != ErrorKind::Unavailable && listed.error().kind != ErrorKind::Timeout)
    return listed.error();
  // Only the store itself tells a refusal from an outage.
  TRY_ASSIGN(const Objects objects, open_object_store(archive_.url()));
  const auto again = objects->list(kSummaryFolder, deadline);
  if (!again && again.error().kind == ErrorKind::Unsupported) return listed.error();
  log_warning("{}", listed.error().message);
  return {};
}

RequestContext ArchiveSite::context(std::string token) {
  const auto gauges = [this] {
    return fmt::format("# HELP {0} Runs that are kept open.\n# TYPE {0} gauge\n{0} {1}\n",
                       "rayscope_archive_open_runs", runs_.count());
  };
  return {.token = std::move(token),
          .ui_file = archive_ui_file,
          .answer = [this](const HttpRequest& request) { return answer(request); },
          .gauges = gauges};
}

HttpResponse ArchiveSite::answer(const HttpRequest& request) {
  const auto inner = target_in_run(request.target);
  if (!inner) {
    const RunOpener open_run = [this](const std::string& name, Deadline deadline) {
      return runs_.state(name, deadline);
    };
    return answer_archive_api(archive_, open_run, request);
  }
  return answer_from_state([&](Deadline deadline) { return runs_.state(inner->run, deadline); },
                           {request.method, inner->rest, request.headers});
}

}  // namespace rayscope
