#include "libraries/serve/serve_logs.h"

#include <re2/re2.h>

#include "base/text.h"
#include "libraries/session_files.h"
#include "model/traceback.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxExceptionTypes = 5;

bool begins_serve_entry(std::string_view line) {
  constexpr std::array<std::string_view, 6> kStarts = {"INFO 2",  "WARNING 2",  "ERROR 2",
                                                       "DEBUG 2", "CRITICAL 2", "{\""};
  return std::ranges::any_of(kStarts, [&](auto start) { return line.starts_with(start); });
}

// Its message, followed by its traceback.
std::string serve_message(std::string_view entry) {
  if (!entry.starts_with('{')) {
    const std::size_t dashes = entry.find(" -- ");
    return std::string(dashes != std::string_view::npos ? entry.substr(dashes + 4) : "");
  }
  const Result<Json> fields = parse_json(entry);
  return fields ? fmt::format("{}\n{}", text_of(member(*fields, "message")),
                              text_of(member(*fields, "exc_text")))
                : "";
}

std::string time_of(std::string_view entry) {
  static const RE2 kTime(R"((\d{4}-\d\d-\d\d \d\d:\d\d:\d\d))");
  std::string time;
  RE2::PartialMatch({entry.data(), entry.size()}, kTime, &time);
  return time;
}

// Serve puts a constructor's traceback into the message of a RuntimeError.
std::string_view innermost_traceback(std::string_view text) {
  constexpr std::string_view kWrapper = "RuntimeError: Traceback";
  const std::size_t at = text.find(kWrapper);
  return at != std::string_view::npos ? text.substr(at + kWrapper.find('T')) : text;
}

void read_replica_event(const std::string& line, std::string_view rest,
                        boost::json::object& record) {
  const auto has = [&](std::string_view words) { return line.find(words) != std::string::npos; };
  if (line.starts_with("Starting ")) {
    record["stage"] = "STARTING";
  } else if (has(") started successfully")) {
    record["stage"] = "RUNNING";
  } else if (line.starts_with("Stopping ")) {
    record["stage"] = "STOPPING";
  } else if (line.starts_with("Exception in ")) {
    record["start_error"] = kept_error(innermost_traceback(rest));
  } else if (line.starts_with("Health check for ")) {
    const std::size_t cause = line.find("failed: ");
    record["health_error"] =
        kept_error(line.substr(cause == std::string::npos ? 0 : cause + 8).append(rest));
  } else if (line.starts_with("Didn't receive health check response")) {
    record["health_error"] = "Its health check did not answer in time.";
  } else if (has("marking it unhealthy") || has("failed health check, stopping")) {
    record["is_unhealthy"] = true;
  }
}

}  // namespace

void read_serve_controller_log(std::string_view lines, const LogZone& zone, RecordBook& records) {
  static const RE2 kReplica(R"(Replica\(id='([^']+)', deployment='.*', app='(.*?)'\))");
  static const RE2 kTarget(
      R"(^(?:Deploying new version of|Upscaling|Downscaling) Deployment\(name='(.*)', app='(.*)'\) )"
      R"((?:\(initial target replicas: |from \d+ to )(\d+))");
  static const RE2 kAppFailed(
      R"(^(?:Deploying app|Runtime env setup for app|Unexpected error occurred while .* application) '(.*?)'.*:)");
  for (const std::string_view entry : split_entries(lines, begins_serve_entry)) {
    const std::string message = valid_utf8(serve_message(entry));
    const std::string line = message.substr(0, message.find('\n'));
    const std::string_view rest = std::string_view(message).substr(line.size());
    std::string application;
    std::string name;
    std::int64_t target = 0;
    if (RE2::PartialMatch(line, kReplica, &name, &application)) {
      boost::json::object& record = records.edit(std::string(kReplicaRecord) + name);
      record["application"] = application;
      if (line.starts_with("Starting ")) record["requested_ms"] = zone.to_unix_ms(time_of(entry));
      read_replica_event(line, rest, record);
    } else if (RE2::PartialMatch(line, kTarget, &name, &application, &target)) {
      records.edit(fmt::format("{}{}/{}", kDeploymentRecord, application, name)) = {
          {"application", application}, {"target", target}};
    } else if (RE2::PartialMatch(line, kAppFailed, &application)) {
      records.edit(std::string(kApplicationRecord) + application) = {
          {"application", application}, {"error", kept_error(rest.empty() ? line : rest)}};
    }
  }
}

void read_replica_log(const std::string& file_name, std::string_view lines, RecordBook& records) {
  static const RE2 kLimit(R"(at capacity of max_ongoing_requests=(\d+))");
  const std::string stem = file_name.substr(0, file_name.rfind('.'));
  const std::string key =
      std::string(kReplicaLogRecord) + valid_utf8(stem.substr(stem.rfind('_') + 1));
  std::int64_t limit = 0;
  if (RE2::PartialMatch({lines.data(), lines.size()}, kLimit, &limit) &&
      member(records.get(key), "max_ongoing_requests") != limit)
    records.edit(key)["max_ongoing_requests"] = limit;

  constexpr std::string_view kFailed = "Request failed.";
  if (lines.find(kFailed) == std::string_view::npos) return;
  for (const std::string_view entry : split_entries(lines, begins_serve_entry)) {
    const std::string message =
        entry.find(kFailed) != std::string_view::npos ? serve_message(entry) : "";
    if (!message.starts_with(kFailed)) continue;
    const std::string traceback = kept_error(message.substr(kFailed.size()));
    // Serve's metrics name a class without its module.
    std::string type = parse_exception(traceback).type;
    if (type.empty()) continue;
    type.erase(0, type.rfind('.') + 1);
    if (traceback.find("\nray.exceptions.RayTaskError(") != std::string::npos)
      type = fmt::format("RayTaskError({})", type);
    Json& known = records.edit(key)["tracebacks"];
    if (!known.is_object()) known.emplace_object();
    boost::json::object& tracebacks = known.as_object();
    if (tracebacks.size() == kMaxExceptionTypes && !tracebacks.contains(type))
      tracebacks.erase(tracebacks.begin());
    tracebacks[type] = traceback;
  }
}

}  // namespace rayscope
